type: "greedy.py:Greedy"
each: robots
sensors: [grass, apples, taken, {path: "robots.{key}.x", name: x}, {path: "robots.{key}.y", name: y}]
actuators: [{path: "robots.{key}.task", name: task}]
