"""Facts, findings and targets, and reading the machine."""
