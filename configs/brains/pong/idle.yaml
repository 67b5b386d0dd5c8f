# Stands still.
type: idle
actuators: [{path: "{slot}.move", name: move}]
