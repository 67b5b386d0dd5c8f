# Pulls out and speeds up to pass the car ahead.
preset: pursuit
family: overtaker
