# asp-strong with the preview piece. At the deadline it plays the best pair that it has found.
type: asp
program: ../../../brains/asp/programs/lookahead.lp
sensors:
  - board.tiles
  - piece.kind
  - next.kind
  - reach
  - {path: shapes, static: true}
  - {path: board.width, static: true}
  - {path: board.height, static: true}
facts:
  board.tiles: filled(X,Y)
  reach: reach(R,X)
options: [--heuristic=Domain, --strengthen=no]
actuators: [target.column, target.rotation]
trigger: {changed: piece.number}
valid_while: {unchanged: piece.number}
deadline: {ms: 100, kind: soft}
