# Plans on a copy of the game and answers in chunks. Try it late: --set brains.left.latency_ticks=50
type: planner
model: true
actuators: [{path: "{slot}.move", name: move}]
trigger: {every: 10}
