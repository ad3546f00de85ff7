"""The policy for one turn: what to send, and what to do about the reply. Start at `ladder.py`."""
