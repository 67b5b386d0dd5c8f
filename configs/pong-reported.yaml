# Networked Pong on a server that believes what clients say of their paddles and scores, and a monitor that
# does not. Try --brain left=cheat-teleport.
game: {type: pong}
tick_rate: 50
brains:
  left:
    preset: bot
    vars: {opponent: right}
    fallback: repeat
    actuators: &trusted
      - {path: "{slot}.move", name: move}
      - {path: "{slot}.reported", name: reported}
      - {path: "score.{slot}", name: score}
  right: {preset: bot, vars: {opponent: left}, fallback: repeat, actuators: *trusted}
  monitor: monitor-reported
net:
  rewind_ms: 200
