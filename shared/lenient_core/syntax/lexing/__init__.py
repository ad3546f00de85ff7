"""Readers for the small languages that calls are written in."""
