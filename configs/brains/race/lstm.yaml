# A fallback: the twin gives the commands that the missing driver would have given.
type: twin
sensors: [
  red.x, red.y, red.vx, red.vy, red.speed, red.slip, red.spin, red.offset, red.heading,
  red.bend_near, red.bend_mid, red.bend_far, red.gap, red.gap_side, red.rescues, red.steer, red.throttle,
  blue.x, blue.y, blue.vx, blue.vy, blue.speed, blue.slip, blue.spin, blue.offset, blue.heading,
  blue.bend_near, blue.bend_mid, blue.bend_far, blue.gap, blue.gap_side, blue.rescues, blue.steer, blue.throttle,
  green.x, green.y, green.vx, green.vy, green.speed, green.slip, green.spin, green.offset, green.heading,
  green.bend_near, green.bend_mid, green.bend_far, green.gap, green.gap_side, green.rescues, green.steer, green.throttle,
  gold.x, gold.y, gold.vx, gold.vy, gold.speed, gold.slip, gold.spin, gold.offset, gold.heading,
  gold.bend_near, gold.bend_mid, gold.bend_far, gold.gap, gold.gap_side, gold.rescues, gold.steer, gold.throttle]
