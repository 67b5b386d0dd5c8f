# Any column and any rotation for each piece.
type: random
actuators: [target.column, target.rotation]
trigger: {changed: piece.number}
valid_while: {unchanged: piece.number}
