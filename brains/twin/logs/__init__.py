"""State logs: their format, and making them from new games, recordings and others' CSV files."""
