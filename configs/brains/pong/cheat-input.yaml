# A client that, once a second, sends a move that is out of range.
preset: bot
type: cheat
misbehave: {writes: {"{slot}.move": 3}, every: 50}
