# A fallback: the last input fades.
type: decay
half_life_ms: 100
