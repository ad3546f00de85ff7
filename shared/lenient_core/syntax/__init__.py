"""Text in, prose and raw calls out. Start at `scanner.py`; the formats are in `dialects.py`."""
