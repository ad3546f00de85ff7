"""Decides which candidates are calls that the model made. `table.py` has the rule."""
