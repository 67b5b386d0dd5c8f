# The up and down arrows.
type: keyboard
actuators: [{path: "{slot}.move", name: move}]
keys:
  up: {set: {move: 1}}
  down: {set: {move: -1}}
