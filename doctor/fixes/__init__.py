"""Trying, applying, checking, reviewing and undoing fixes."""
