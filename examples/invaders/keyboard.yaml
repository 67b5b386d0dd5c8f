# The arrows and the space bar: --brain gunner=examples/invaders/keyboard.yaml
type: keyboard
sensors: []
keys:
  left: {set: {move: -1}}
  right: {set: {move: 1}}
  space: {set: {fire: true}}
