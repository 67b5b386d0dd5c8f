# Pong on a server, with two clients. Try --brain left=keyboard --set net.link.delay_ms=75.
game: {type: pong}
tick_rate: 50
brains:
  left: {preset: bot, vars: {opponent: right}, fallback: lstm}
  right: {preset: bot, vars: {opponent: left}, fallback: lstm}
  monitor: monitor # flags cheats, and kicks nobody
net:
  rewind_ms: 200
  link: {delay_ms: 0, jitter_ms: 0, loss: 0}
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
