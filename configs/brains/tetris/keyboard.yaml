# Arrows move, up or x turns, z turns back, space drops.
type: keyboard
actuators: [move]
keys:
  left: {set: {move: left}, mode: repeat}
  right: {set: {move: right}, mode: repeat}
  down: {set: {move: down}, mode: repeat}
  up: {set: {move: clockwise}, mode: tap}
  x: {set: {move: clockwise}, mode: tap}
  z: {set: {move: anticlockwise}, mode: tap}
  space: {set: {move: drop}, mode: tap}
