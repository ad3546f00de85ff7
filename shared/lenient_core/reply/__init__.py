"""Reads a whole reply: which calls it makes, and what else it says. Start at reading.py."""
