# Writes the default of each actuator.
type: idle
