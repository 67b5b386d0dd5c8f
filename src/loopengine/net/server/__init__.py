"""The authoritative server. `serving` runs it on a socket; `server` holds the logic, and owns no socket."""
