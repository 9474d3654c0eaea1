"""What the probes share or are too short to hold. None of these is a plugin."""
