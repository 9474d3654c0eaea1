"""The guided fix: what is wrong, the remedies, where one applies, the exact change, and the check."""
