# The race on a server, with four clients. Try --brain red=keyboard --set net.link.delay_ms=75.
game: {type: race}
tick_rate: 50
brains:
  red: {preset: racing-line, fallback: lstm}
  blue: {preset: overtaker, fallback: lstm}
  green: {preset: pursuit, fallback: lstm}
  gold: {preset: bang-bang, fallback: lstm}
net:
  rewind_ms: 200
  link: {delay_ms: 0, jitter_ms: 0, loss: 0}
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
