"""The command lives in `lenient_cli`. Installed scripts and saved notebooks import it from here."""

from lenient_cli import main

__all__ = ["main"]
