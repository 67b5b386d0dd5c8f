# Stands still.
type: idle
actuators: [{path: "{slot}.steer", name: steer}, {path: "{slot}.throttle", name: throttle}]
