"""A player's end. `joining` is the way in, and `client` the part that owns no socket."""
