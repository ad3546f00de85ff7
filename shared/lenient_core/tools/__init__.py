"""A raw call in, a checked call or a rejection out. Start at `check.py`."""
