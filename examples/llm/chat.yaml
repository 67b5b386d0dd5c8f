# Start a server first, such as llama.cpp's `llama-server -m MODEL.gguf`. Then:
#   loopengine run pong --brain left=examples/llm/chat.yaml
type: chat.py:Chat
url: http://127.0.0.1:8080/v1
model_name: local
prompt: >
  You play Pong. Your paddle is at the height y, and the ball will arrive at the height `arrival`.
  Set move to 1 to go up, to -1 to go down, or to 0 to stay.
sensors:
  - {path: "{slot}.position.y", name: "y"}
  - {path: ball.arrival, name: arrival}
actuators: [{path: "{slot}.move", name: move}]
anticipate: true
limits: {seconds: 60}
