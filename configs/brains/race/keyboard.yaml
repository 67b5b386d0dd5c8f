# The arrow keys: up accelerates, and down brakes and reverses. On a gamepad, the left stick and the triggers.
type: keyboard
actuators: [{path: "{slot}.steer", name: steer}, {path: "{slot}.throttle", name: throttle}]
keys:
  left: {set: {steer: 1}}
  right: {set: {steer: -1}}
  up: {set: {throttle: 1}}
  down: {set: {throttle: -1}}
axes:
  pad_left_x: {set: steer, scale: -1}
  pad_right_trigger: {set: throttle}
  pad_left_trigger: {set: throttle, scale: -1}
