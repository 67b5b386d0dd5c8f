# The left stick or the direction pad, and A: --brain gunner=examples/invaders/gamepad.yaml
type: keyboard
sensors: []
axes:
  pad_left_x: {set: move}
keys:
  pad_left: {set: {move: -1}}
  pad_right: {set: {move: 1}}
  pad_a: {set: {fire: true}}
