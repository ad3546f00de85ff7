"""The account of a turn, and how it is shown."""
