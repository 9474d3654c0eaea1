"""The Workloads page, with its charts and tables."""
