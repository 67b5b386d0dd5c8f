# Drives as with a keyboard: each command is -1, 0 or 1.
preset: pursuit
family: bang-bang
