# Scores every straight drop in Python. Its settings are the weights of the features.
type: heuristic
sensors:
  - board.rows
  - piece.rows
  - reach
  - {path: board.width, static: true}
  - {path: board.height, static: true}
actuators: [target.column, target.rotation]
trigger: {changed: piece.number}
valid_while: {unchanged: piece.number}
