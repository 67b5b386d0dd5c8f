# A client that gives itself points. For the scene pong-reported.
type: cheat
steal_every_ms: 4000
sensors:
  - {path: ball.position.x, name: ball_x}
  - {path: ball.position.y, name: ball_y}
  - {path: ball.velocity.x, name: ball_vx}
  - {path: ball.arrival, name: arrival}
  - {path: "{slot}.position.x", name: x}
  - {path: "{slot}.position.y", name: "y"}
  - {path: "{slot}.move", name: move}
  - {path: "score.{slot}", name: score}
actuators:
  - {path: "{slot}.move", name: move}
  - {path: "{slot}.reported", name: reported}
  - {path: "score.{slot}", name: score}
