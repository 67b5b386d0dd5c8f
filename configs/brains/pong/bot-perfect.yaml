# Goes straight to the arrival point, and waits in the middle. Two of them never finish a match.
preset: bot
reaction_ms: 0
glance_ms: 0
jitter: 0
aim_error: 0
dead_zone: 0
anticipation: 1
rest: centre
