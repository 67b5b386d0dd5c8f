# asp-strong's score, decided for the preview piece while the present one falls. It plays well a second late.
type: asp
program: ../../../brains/asp/programs/ahead.lp
sensors:
  - dropped
  - next.kind
  - piece.number
  - {path: shapes, static: true}
  - {path: board.width, static: true}
  - {path: board.height, static: true}
facts:
  dropped: filled(X,Y)
  next.kind: piece_kind(V)
options: [--heuristic=Domain, --strengthen=no]
actuators: [move]
trigger: {no_plan: true}
