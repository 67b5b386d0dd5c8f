# asp-strong's score, answered as a plan of moves that can slide a piece under an overhang.
type: asp
program: ../../../brains/asp/programs/plan.lp
sensors:
  - board.tiles
  - piece.kind
  - piece.number
  - reach
  - gravity
  - {path: shapes, static: true}
  - {path: board.width, static: true}
  - {path: board.height, static: true}
facts:
  board.tiles: filled(X,Y)
  reach: reach(R,X)
options: [--heuristic=Domain, --strengthen=no]
actuators: [move]
trigger: {changed: piece.number}
valid_while: {unchanged: piece.number}
