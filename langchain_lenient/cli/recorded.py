from lenient_cli.recorded import recorded

__all__ = ["recorded"]
