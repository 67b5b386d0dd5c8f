"""The authoritative server. `serving` is the way in, and `server` the part that owns no socket."""
