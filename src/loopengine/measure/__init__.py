"""The frame benchmark, evaluation and their reports."""
