"""Turns a raw call into a checked call or a rejection. Start at `check.py`."""
