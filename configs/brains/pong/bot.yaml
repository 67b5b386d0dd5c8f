# An imperfect player, whose style is drawn from the seed. `style: N` fixes it.
type: bot
sensors:
  - {path: ball.position.x, name: ball_x}
  - {path: ball.position.y, name: ball_y}
  - {path: ball.velocity.x, name: ball_vx}
  - {path: ball.arrival, name: arrival}
  - {path: "{slot}.position.x", name: x}
  - {path: "{slot}.position.y", name: "y"}
  - {path: "{slot}.move", name: move}
actuators: [{path: "{slot}.move", name: move}]
