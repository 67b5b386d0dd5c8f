"""The contracts between games, brains and the engine. Imports nothing else of loopengine."""
