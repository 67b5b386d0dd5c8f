# Holds a random key for 0.1 to 0.5 s at a time.
type: random
actuators: [{path: "{slot}.move", name: move}]
hold: [5, 25]
