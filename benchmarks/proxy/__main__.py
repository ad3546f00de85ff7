"""Measure `lenient serve`, and beside it any rival that is installed in an environment of its own.

python -m benchmarks.proxy [--forge PYTHON] [--litellm PYTHON]
"""

import argparse
import asyncio
import os
import sys
from contextlib import ExitStack
from functools import partial
from itertools import product
from statistics import median
from typing import Any

import httpx

from benchmarks.proxy import measures
from benchmarks.proxy.processes import HEADERS, Running, started

_FEW, _MANY, _CLIENTS = 10, 1010, 200
_NO_REUSE = httpx.Limits(max_keepalive_connections=0)  # forge closes each connection.


def _row(label: str, cells: list[str]) -> None:
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def _first_tokens(
    http: httpx.Client, upstream: Running, proxies: list[Running], rounds: int, **order: Any
) -> list[str]:
    """The arms take turns, so that the machine's load falls on all alike."""
    first_token = partial(measures.first_token, http, **order)
    arms = [partial(first_token, upstream.url, route=measures.PATH)]
    arms += [partial(first_token, proxy.url) for proxy in proxies]
    working = [arm for arm in arms if arm()]
    times = [[arm() for arm in working] for _ in range(rounds + 5)]
    medians = dict(zip(working, map(median, zip(*times[5:], strict=True)), strict=True))
    return [
        f"{(medians[arm] - medians[arms[0]]) * 1000:.1f} ms" if arm in medians else "no reply"
        for arm in arms[1:]
    ]


def _cpu(http: httpx.Client, proxies: list[Running], rounds: int) -> None:
    short = [measures.cpu_of(http, proxy, _FEW, 2 * rounds)[0] for proxy in proxies]
    long = [measures.cpu_of(http, proxy, _MANY, max(rounds // 10, 1)) for proxy in proxies]
    _row("CPU time for a reply of 10 chunks", [f"{seconds * 1000:.1f} ms" for seconds in short])
    cells = [
        f"{(more - less) / (_MANY - _FEW) * 1e6:.0f} µs" if chunks >= _MANY else "does not stream"
        for less, (more, chunks) in zip(short, long, strict=True)
    ]
    _row("CPU time for each further chunk", cells)


def _hang_ups(name: str, python: str) -> str:
    with started("upstream") as upstream, started(name, python, upstream.url) as proxy:
        with httpx.Client(headers=HEADERS) as http:
            measures.first_token(http, proxy.url, 0)
        running, sockets = asyncio.run(measures.left_after_hang_ups(proxy, upstream, _CLIENTS))
    return f"{running}, {sockets}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--forge", metavar="PYTHON", help="one that has forge-guardrails")
    parser.add_argument("--litellm", metavar="PYTHON", help="one that has litellm[proxy]")
    parser.add_argument("--rounds", type=int, default=100, help="requests for each time")
    parser.add_argument("--turns", type=int, default=10_000, help="for the measure of memory")
    args = parser.parse_args()
    pythons = {"lenient": sys.executable, "forge": args.forge, "litellm": args.litellm}
    pythons = {name: python for name, python in pythons.items() if python}

    _row("", [*pythons])
    _row("---", ["---"] * len(pythons))
    with ExitStack() as stack:
        http = stack.enter_context(httpx.Client(headers=HEADERS, timeout=60, limits=_NO_REUSE))
        upstream = stack.enter_context(started("upstream"))
        proxies = [stack.enter_context(started(*each, upstream.url)) for each in pythons.items()]
        added = partial(_first_tokens, http, upstream, proxies, args.rounds)
        _row("Time added to the first of 20 tokens, 10 ms apart", added(gap=0.01))
        for route, size in product(measures.ROUTES, (0, 50, 500)):
            label = f"The same, all at once, on {route} after {size} KB"
            _row(label, added(gap=0, route=route, kilobytes=size))
        _cpu(http, proxies, args.rounds)
        apart = [asyncio.run(measures.kept_apart(proxy, _CLIENTS)) for proxy in proxies]
        _row(f"Of {_CLIENTS} streams at once, those that get their own reply", [*map(str, apart)])
        left = [_hang_ups(*each) for each in pythons.items()]
        _row(f"After {_CLIENTS} hang-ups: replies still running, sockets still open", left)
        sizes = measures.memory(http, proxies[0], args.turns)
        print("\nlenient's memory:", ", ".join(f"{mb:.1f} MB at turn {n}" for n, mb in sizes))
        for name, heavy in measures.heavy_requests().items():
            pause = measures.longest_pause(proxies[0], heavy)
            print(f"Longest pause of another stream, during {name}: {pause * 1000:.0f} ms")
    print(f"Cores: {os.cpu_count()}. Load: {os.getloadavg()[1]:.1f}.")


if __name__ == "__main__":
    main()
