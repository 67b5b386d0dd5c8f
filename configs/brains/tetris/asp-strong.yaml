# The best straight drop by a tuned set of features. Set weights with `constants: {holes: -200}`.
type: asp
program: ../../../brains/asp/programs/strong.lp
sensors:
  - board.tiles
  - board.within
  - piece.kind
  - reach
  - {path: shapes, static: true}
  - {path: board.width, static: true}
  - {path: board.height, static: true}
facts:
  board.tiles: filled(X,Y)
  reach: reach(R,X)
ground: once
split: [piece.kind, board.within]
options: [--heuristic=Domain, --strengthen=no, --enum-mode=bt]
actuators: [target.column, target.rotation]
trigger: {changed: piece.number}
valid_while: {unchanged: piece.number}
