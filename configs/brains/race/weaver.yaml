# Swings from side to side.
preset: pursuit
family: weaver
