"""ELF and PE files, and the order in which each system loads them."""
