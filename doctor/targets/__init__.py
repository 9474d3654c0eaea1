"""Finding targets, and making one of what the user names."""
