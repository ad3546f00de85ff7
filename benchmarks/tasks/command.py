"""The command line of a benchmark that runs arms on a real model, and reports kept runs."""

import os
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from pathlib import Path

from benchmarks.bfcl import CACHE
from benchmarks.tasks.arms import BARE, DEFAULTS, NO_GUARDS, Served


def parsers(
    name: str, description: str, published: list[Path]
) -> tuple[ArgumentParser, ArgumentParser, ArgumentParser]:
    """Return the whole parser, that of `run` and that of `report`."""
    parser = ArgumentParser(
        prog=f"python -m benchmarks.{name}",
        description=description,
        formatter_class=RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(dest="command", required=True)
    running = commands.add_parser("run", help="play the tasks, then report")
    add = running.add_argument
    add("--model", required=True)
    url = os.environ.get("LENIENT_OLLAMA_URL")
    add("--base-url", default=url, required=not url, help="Ollama's, or one that ends in /v1")
    add(
        "--arms",
        nargs="+",
        default=[BARE, NO_GUARDS, DEFAULTS],
        help="bare, no-guards, defaults, NAME=JSON (the wrapper's options), 'NAME=URL [JSON]' "
        "(another server, and fields for its requests) or NAME=COMMAND (a proxy)",
    )
    add("--jobs", type=int, default=Served.jobs, help="tasks at once, if the server batches")
    add("--max-tokens", type=int, default=Served.max_tokens, help="the longest reply")
    add("--context", type=int, default=Served.context, help="Ollama's num_ctx")
    add("--folder", type=Path, default=CACHE / name, help="for results and saved replies")
    reporting = commands.add_parser("report", help="score and compare runs; needs no server")
    reporting.add_argument(
        "files", nargs="*", type=Path, default=published, help="a run's, or else the published ones"
    )
    return parser, running, reporting


def served(args: Namespace) -> tuple[Served, Path]:
    """Return the model to run, and its folder."""
    model = Served(args.model, args.base_url, args.max_tokens, args.context, args.jobs)
    return model, args.folder / args.model.replace("/", "_")
