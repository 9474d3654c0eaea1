"""Running workloads, comparing setups, and keeping the runs."""
