"""The cheat monitor: an observer on a server, and its checks."""
