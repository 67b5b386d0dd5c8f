# Steers towards the longer of its rays to the walls.
preset: pursuit
family: rays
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
  - {path: "{slot}.rays", name: rays}
  - {path: "{slot}.steer", name: steer}
  - {path: "{slot}.throttle", name: throttle}
