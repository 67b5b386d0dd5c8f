# Pure pursuit of a lane. Every scripted driver varies by seed, and `style: N` fixes its traits.
type: race-driver
family: pursuit
sensors:
  - {path: "{slot}.speed", name: speed}
  - {path: "{slot}.spin", name: spin}
  - {path: "{slot}.offset", name: offset}
  - {path: "{slot}.heading", name: heading}
  - {path: "{slot}.bend_near", name: bend_near}
  - {path: "{slot}.bend_mid", name: bend_mid}
  - {path: "{slot}.bend_far", name: bend_far}
  - {path: "{slot}.gap", name: gap}
  - {path: "{slot}.gap_side", name: gap_side}
  - {path: "{slot}.steer", name: steer}
  - {path: "{slot}.throttle", name: throttle}
actuators: [{path: "{slot}.steer", name: steer}, {path: "{slot}.throttle", name: throttle}]
