game: {type: "zoo.py:Zoo"}
brains:
  feeder: {type: random, actuators: [feed]}
