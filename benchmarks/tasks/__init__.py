"""Whole tasks from tool-eval-bench, with and without the wrapper. `__main__` has the usage."""
