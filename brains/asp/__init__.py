"""Brains written as answer set programs, solved by clingo."""
