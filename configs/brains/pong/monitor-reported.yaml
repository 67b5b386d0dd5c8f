# For a server that trusts its clients: it also holds their paddles and scores against the twin.
preset: monitor
trigger: {every: 1}
sensors: [
  ball.position.x, ball.position.y, ball.velocity.x, ball.velocity.y,
  left.position.x, left.position.y, left.velocity.x, left.velocity.y, left.move, left.hits,
  right.position.x, right.position.y, right.velocity.x, right.velocity.y, right.move, right.hits,
  phase, wall, score.left, score.right,
]
claims:
  left: [left.position.y, score.left]
  right: [right.position.y, score.right]
