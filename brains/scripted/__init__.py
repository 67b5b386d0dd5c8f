"""Brains written in plain Python."""
