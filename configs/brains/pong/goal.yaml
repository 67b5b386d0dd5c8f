# Goes straight to the arrival point when the ball comes, and otherwise stays where it is.
preset: bot-perfect
rest: stay
