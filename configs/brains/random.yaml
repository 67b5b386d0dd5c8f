# Draws each actuator from its declared range.
type: random
