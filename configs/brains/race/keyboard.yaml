# The arrow keys: up accelerates, and down brakes and reverses.
type: keyboard
actuators: [{path: "{slot}.steer", name: steer}, {path: "{slot}.throttle", name: throttle}]
keys:
  left: {set: {steer: 1}}
  right: {set: {steer: -1}}
  up: {set: {throttle: 1}}
  down: {set: {throttle: -1}}
