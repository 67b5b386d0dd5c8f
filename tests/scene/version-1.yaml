# A stored sample of the format. Never edit it: a later release must still open it.
version: 1
game: {type: pong, points: 3}
seed: 7
tick_rate: 50
brains:
  left:
    type: random
    label: dice
    sensors:
      - "{opponent}.position.y"
      - {path: ball.position.y, name: height, window: 5, aggregate: mean, every: 2}
      - {path: left.position.x, static: true}
    actuators: [{path: "{slot}.move", name: move}]
    vars: {opponent: right}
    trigger: {changed: wall}
    valid_while: {unchanged: score}
    deadline: {ms: 100, kind: soft}
    limits: {seconds: 5, memory_mb: 500}
    executor: inline
    latency_ticks: 1
    priority: 2
    fallback: decay
  right: {preset: bot, style: 3}
net: {rewind_ms: 100, link: {delay_ms: 20, loss: 0.1}}
env: {reward: {score.left: 1}}
