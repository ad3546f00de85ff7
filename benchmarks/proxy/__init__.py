"""`lenient serve` beside other proxies. Run it with `python -m benchmarks.proxy`."""
