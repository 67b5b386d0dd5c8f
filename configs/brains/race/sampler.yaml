# Tries nine positions of the wheel a few times a second, and holds the best.
preset: pursuit
family: sampler
