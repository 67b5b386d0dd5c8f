# ThinkEngine's criteria: land low and leave no gap. The program to read first.
type: asp
program: ../../../brains/asp/programs/classic.lp
sensors: [board.tiles, piece.cells, reach, {path: board.width, static: true}]
facts:
  board.tiles: filled(X,Y)
  reach: reach(R,X)
actuators: [target.column, target.rotation]
trigger: {changed: piece.number}
valid_while: {unchanged: piece.number}
