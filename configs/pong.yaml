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
