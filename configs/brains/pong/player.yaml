# A scripted player of one of twenty families, such as `family: tapping`. `style: N` fixes its traits.
type: pong-player
sensors:
  - {path: ball.position.x, name: ball_x}
  - {path: ball.position.y, name: ball_y}
  - {path: ball.velocity.x, name: ball_vx}
  - {path: ball.velocity.y, name: ball_vy}
  - {path: ball.arrival, name: arrival}
  - {path: "{slot}.position.x", name: x}
  - {path: "{slot}.position.y", name: "y"}
  - {path: "{opponent}.position.y", name: opponent_y}
  - {path: "{slot}.move", name: move}
actuators: [{path: "{slot}.move", name: move}]
