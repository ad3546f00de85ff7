"""Reads the parts that the formats share: openers, heads, bodies and closers."""
