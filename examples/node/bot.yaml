type: command
command: [node, bot.js]
options: {dead_zone: 0.1}
sensors:
  - {path: ball.arrival, name: arrival}
  - {path: "{slot}.position.y", name: "y"}
actuators: [{path: "{slot}.move", name: move}]
