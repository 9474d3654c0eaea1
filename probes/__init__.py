"""Plugins that each turn a target into one typed fact."""
