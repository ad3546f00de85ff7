"""Every list of natural words, and what splits and stems them."""
