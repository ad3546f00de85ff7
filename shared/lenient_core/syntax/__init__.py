"""Turns text into prose and raw calls. Start at `scanning/scanner.py`, or `formats/table.py`."""
