"""A server and all its clients in one process, for `run`. `match` is the way in."""
