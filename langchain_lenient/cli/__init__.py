"""The `lenient` command."""

import argparse
import importlib
import io
import logging
import sys
from collections.abc import Sequence

_DEMO_PACKAGES = {"langchain", "langgraph", "langchain_ollama", "ollama", "rich"}


class UserError(Exception):
    """Something that the user can put right, said in one sentence."""


def main(argv: Sequence[str] | None = None) -> int:
    args = vars(_parser().parse_args(argv))
    logging.getLogger("lenient").setLevel(logging.ERROR)  # The output says it all.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A model writes any script; not every pipe does.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        importlib.import_module(f"{__name__}.{args.pop('command')}").run(**args)
    except UserError as error:
        print(error, file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in _DEMO_PACKAGES:
            raise
        print('This command needs: pip install "lenient-tool-calls[demo]"', file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "lenient", description="Dependable tool calls for open models."
    )
    commands = parser.add_subparsers(dest="command", required=True)

    demo = commands.add_parser("demo", help="run an agent with and without the wrapper")
    demo.add_argument("--model", help="an Ollama model to run live; default: recorded replies")
    doctor = commands.add_parser("doctor", help="probe an Ollama model, and recommend a set-up")
    doctor.add_argument("--model", required=True, help="the Ollama model to probe")
    doctor.add_argument(
        "--json", action="store_true", dest="as_json", help="print JSON for scripts"
    )
    for command in (demo, doctor):
        command.add_argument(
            "--base-url", metavar="URL", help="default: OLLAMA_HOST, or this machine"
        )

    parse = commands.add_parser("parse", help="explain one saved reply")
    parse.add_argument("file", nargs="?", default="-", help="the reply; default: standard input")
    parse.add_argument("--tools", required=True, metavar="FILE", help="OpenAI, bare or MCP tools")
    parse.add_argument("--truncated", action="store_true", help="the reply hit the token limit")
    return parser
