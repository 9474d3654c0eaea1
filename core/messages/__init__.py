"""Recognising known issues and error codes in text."""
