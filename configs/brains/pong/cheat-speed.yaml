# A client that reports a paddle that is too fast. For the scene pong-reported.
preset: bot-reporting
type: cheat
speed: 1.5
