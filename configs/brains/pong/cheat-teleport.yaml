# A client whose paddle jumps to where it wants to be. For the scene pong-reported.
preset: bot-reporting
type: cheat
teleport: true
