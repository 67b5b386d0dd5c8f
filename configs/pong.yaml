# Pong between two scripted players. Try --brain left=keyboard.
game: {type: pong}
tick_rate: 50
brains:
  left: {preset: bot, vars: {opponent: right}}
  right: {preset: bot, vars: {opponent: left}}
env:
  sensors:
    - {path: "{slot}.position.x", name: x}
    - {path: "{slot}.position.y", name: "y"}
    - {path: "{opponent}.position.y", name: opponent_y}
    - {path: ball.position.x, name: ball_x}
    - {path: ball.position.y, name: ball_y}
    - {path: ball.velocity.x, name: ball_vx}
    - {path: ball.velocity.y, name: ball_vy}
    - {path: ball.arrival, name: arrival}
  actuators: [{path: "{slot}.move", name: move}]
  trigger: {every: 1}
  reward: {"score.{slot}": 1, "score.{opponent}": -1}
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
