# Acts late, with hands that wander.
preset: pursuit
family: late
