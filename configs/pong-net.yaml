# Pong on a server, with two clients. Try --brain left=keyboard --set net.link.delay_ms=75.
game: {type: pong}
tick_rate: 50
brains:
  left: {preset: bot, vars: {opponent: right}, fallback: repeat}
  right: {preset: bot, vars: {opponent: left}, fallback: repeat}
net:
  rewind_ms: 200
  link: {delay_ms: 0, jitter_ms: 0, loss: 0}
