# A fallback: the last input stays on.
type: repeat
