# A network trained with PPO by `python -m loopengine.brains.ppo.train`. It plays either side.
type: onnx
model: ../../../brains/onnx/models/pong-ppo.onnx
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
trigger: {every: 4}
