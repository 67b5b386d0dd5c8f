# loopengine run tetris --brain player=examples/thinkengine/player.yaml
type: asp
program: [player.lp, bridge.lp]
sensors: [board.tiles, {path: board.height, static: true}, piece.kind]
actuators: [target.column, target.rotation]
answers:
  target.rotation: setOnActuator(player(aI(aiPlayer(numOfRotation(V)))))
trigger: {changed: piece.number}
valid_while: {unchanged: piece.number}
