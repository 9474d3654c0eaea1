"""Running the user's program, and diagnosing it when it fails."""
