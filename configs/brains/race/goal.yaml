# Follows the centre line at a safe speed, in the same way for every seed.
preset: pursuit
family: goal
