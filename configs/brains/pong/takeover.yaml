# A fallback: during an outage the twin's networks move the ball and both paddles too.
preset: lstm
takeover: true
actuators: [
  "{slot}.move", "{slot}.reported", wall,
  ball.position.x, ball.position.y, ball.velocity.x, ball.velocity.y,
  left.position.y, left.velocity.y, right.position.y, right.velocity.y]
