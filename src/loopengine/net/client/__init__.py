"""The client. `joining` runs it on a socket; `client` holds the logic, and owns no socket."""
