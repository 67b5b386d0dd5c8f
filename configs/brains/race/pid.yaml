# A PID controller on the offset from the centre line.
preset: pursuit
family: pid
