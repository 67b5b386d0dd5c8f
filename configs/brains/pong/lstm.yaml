# A fallback: the twin gives the commands that the missing player would have given.
type: twin
sensors: [
  ball.position.x, ball.position.y, ball.velocity.x, ball.velocity.y,
  left.position.x, left.position.y, left.velocity.x, left.velocity.y,
  right.position.x, right.position.y, right.velocity.x, right.velocity.y,
  phase, score.left, score.right, wall, left.move, right.move,
  left.hits, right.hits]
returned: "{slot}.hits"
