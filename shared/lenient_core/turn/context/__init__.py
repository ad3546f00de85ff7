"""Keeps a conversation within the model's context. Start at overflow.py."""
