# Keeps level with the ball.
preset: bot-perfect
anticipation: 0
rest: follow
