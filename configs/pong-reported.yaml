# Networked Pong on a server that believes what clients say of their paddles and scores, and a monitor that
# does not. Try --brain left=cheat-teleport.
game: {type: pong}
tick_rate: 50
brains:
  left:
    preset: bot
    vars: {opponent: right}
    fallback: repeat
    actuators: &trusted
      - {path: "{slot}.move", name: move}
      - {path: "{slot}.reported", name: reported}
      - {path: "score.{slot}", name: score}
  right: {preset: bot, vars: {opponent: left}, fallback: repeat, actuators: *trusted}
  monitor: monitor-reported
net:
  rewind_ms: 200
predictor:
  physics: [
    ball.position.x, ball.position.y, ball.velocity.x, ball.velocity.y,
    left.position.x, left.position.y, left.velocity.x, left.velocity.y,
    right.position.x, right.position.y, right.velocity.x, right.velocity.y]
  rules: [phase, score.left, score.right, wall]
  commands: ["{slot}.move"]
  behaviour: ["{slot}.position.x", "{slot}.position.y", "{slot}.velocity.x", "{slot}.velocity.y"]
  paddle: ["{slot}.position.y"]
  sees: [
    ball.position.x, ball.position.y, ball.velocity.x, ball.velocity.y,
    "{slot}.position.y", "{opponent}.position.y", "{opponent}.move"]
  mirror: {right: [ball.position.x, ball.velocity.x]}
  ball: [ball.position.x, ball.position.y]
  velocity: {ball.position.x: ball.velocity.x, ball.position.y: ball.velocity.y}
  rally: [score.left, score.right]
  conceded: "score.{opponent}"
  any_settings: [points, show_ray]
