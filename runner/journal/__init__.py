"""The SQLite record of attempts, scores and spend."""
