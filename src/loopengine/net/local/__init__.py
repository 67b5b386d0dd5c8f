"""A server and all its clients in one process, for `run`. Start reading at `match`."""
