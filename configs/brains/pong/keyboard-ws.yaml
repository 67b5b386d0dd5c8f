# W and S, for a second player at the same keyboard.
type: keyboard
actuators: [{path: "{slot}.move", name: move}]
keys:
  w: {set: {move: 1}}
  s: {set: {move: -1}}
