# The ship follows the mouse, and the left button fires: --brain gunner=examples/invaders/mouse.yaml
type: keyboard
sensors: []
actuators: [{path: ship.goal, name: goal}, {path: ship.fire, name: fire}]
axes:
  mouse_x: {set: goal}
keys:
  mouse_left: {set: {fire: true}}
