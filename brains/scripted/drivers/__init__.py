"""Scripted drivers for the race, on which its twin is trained and scored."""
