# An observer for a server: it flags fast clocks, illegal inputs and perfect play.
type: monitor
sensors: [ball.position.y, left.position.y, right.position.y, left.hits, right.hits, score.left, score.right]
trigger: {changed: ball.velocity.x} # at each return, which costs a server next to nothing
aim:
  left: {position: left.position.y, target: ball.position.y, hits: left.hits, misses: score.right, reach: 1.8}
  right: {position: right.position.y, target: ball.position.y, hits: right.hits, misses: score.left, reach: 1.8}
