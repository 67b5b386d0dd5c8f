# The Stanley controller, with a slow wheel and light brakes.
preset: pursuit
family: stanley
