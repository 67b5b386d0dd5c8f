# A client whose clock runs fast.
preset: bot
type: cheat
misbehave: {clock: 1.25}
