# A race between four scripted drivers. Try --brain red=keyboard.
game: {type: race}
tick_rate: 50
brains:
  red: racing-line
  blue: overtaker
  green: pursuit
  gold: bang-bang
env:
  sensors:
    - {path: "{slot}.speed", name: speed}
    - {path: "{slot}.slip", name: slip}
    - {path: "{slot}.spin", name: spin}
    - {path: "{slot}.offset", name: offset}
    - {path: "{slot}.heading", name: heading}
    - {path: "{slot}.bend_near", name: bend_near}
    - {path: "{slot}.bend_mid", name: bend_mid}
    - {path: "{slot}.bend_far", name: bend_far}
    - {path: "{slot}.gap", name: gap}
    - {path: "{slot}.gap_side", name: gap_side}
  actuators: [{path: "{slot}.steer", name: steer}, {path: "{slot}.throttle", name: throttle}]
  trigger: {every: 1}
  reward: {"{slot}.progress": 0.1, "{slot}.rescues": -5}
predictor:
  physics: [
    red.x, red.y, red.vx, red.vy, red.speed, red.slip, red.spin, red.offset, red.heading,
    red.bend_near, red.bend_mid, red.bend_far, red.gap, red.gap_side,
    blue.x, blue.y, blue.vx, blue.vy, blue.speed, blue.slip, blue.spin, blue.offset, blue.heading,
    blue.bend_near, blue.bend_mid, blue.bend_far, blue.gap, blue.gap_side,
    green.x, green.y, green.vx, green.vy, green.speed, green.slip, green.spin, green.offset, green.heading,
    green.bend_near, green.bend_mid, green.bend_far, green.gap, green.gap_side,
    gold.x, gold.y, gold.vx, gold.vy, gold.speed, gold.slip, gold.spin, gold.offset, gold.heading,
    gold.bend_near, gold.bend_mid, gold.bend_far, gold.gap, gold.gap_side]
  rules: [red.rescues, blue.rescues, green.rescues, gold.rescues]
  commands: ["{slot}.steer", "{slot}.throttle"]
  behaviour: ["{slot}.x", "{slot}.y", "{slot}.vx", "{slot}.vy"]
  paddle: ["{slot}.x", "{slot}.y"]
  sees: [
    "{slot}.speed", "{slot}.slip", "{slot}.spin", "{slot}.offset", "{slot}.heading",
    "{slot}.bend_near", "{slot}.bend_mid", "{slot}.bend_far", "{slot}.gap", "{slot}.gap_side"]
  ball: [red.x, red.y, blue.x, blue.y, green.x, green.y, gold.x, gold.y]
  velocity: {
    red.x: red.vx, red.y: red.vy, blue.x: blue.vx, blue.y: blue.vy,
    green.x: green.vx, green.y: green.vy, gold.x: gold.vx, gold.y: gold.vy}
  rally: [red.rescues, blue.rescues, green.rescues, gold.rescues]
  conceded: "{slot}.rescues"
  any_settings: [laps, lap_seconds, follow]
