# An observer for a server: it flags fast clocks, illegal inputs and perfect play.
type: monitor
sensors: [
  ball.position.y, ball.velocity.y, left.position.y, right.position.y,
  left.hits, right.hits, score.left, score.right,
]
trigger: {changed: ball.velocity.x} # at each return, which costs a server next to nothing
aim:
  left: {position: left.position.y, hits: left.hits, misses: score.right,
    target: ball.position.y, heading: ball.velocity.y, reach: 1.8}
  right: {position: right.position.y, hits: right.hits, misses: score.left,
    target: ball.position.y, heading: ball.velocity.y, reach: 1.8}
