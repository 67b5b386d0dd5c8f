# Tetris, played by a logic program. Swap the player with --brain player=PRESET.
game:
  type: tetris
  width: 10
  height: 20
  rules: classic
  randomizer: uniform
  level: 1
tick_rate: 60
brains:
  player: asp-strong
env: # for Gymnasium: one move a step
  sensors: [screen, piece.kind, next.kind]
  actuators: [move]
  trigger: {every: 1}
  reward: {lines: 1}
