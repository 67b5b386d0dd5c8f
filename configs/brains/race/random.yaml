# Holds random commands for 0.1 to 0.5 s at a time.
type: random
actuators: [{path: "{slot}.steer", name: steer}, {path: "{slot}.throttle", name: throttle}]
hold: [5, 25]
