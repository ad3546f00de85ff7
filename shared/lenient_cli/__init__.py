"""The `lenient` command."""

import argparse
import importlib
import io
import logging
import sys
from collections.abc import Sequence

from lenient_cli import serve_flags

_OF_EXTRAS = (
    *("langchain", "langgraph", "langsmith", "ollama", "openai", "rich"),
    *("anyio", "httpx", "starlette", "uvicorn"),
)


class UserError(Exception):
    """Something that the user can put right, said in one sentence."""


def printable(text: str) -> str:
    """Escape control characters: a model's or a server's text must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def main(argv: Sequence[str] | None = None) -> int:
    args = vars(_parser().parse_args(argv))
    logging.getLogger("lenient").setLevel(logging.ERROR)  # The output says it all.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A model writes any script; not every pipe does.
        sys.stdout.reconfigure(errors="backslashreplace")
    command = args.pop("command")
    try:
        importlib.import_module(f"{__name__}.{command}").run(**args)
    except UserError as error:
        print(error, file=sys.stderr)
        return 1
    except ImportError as error:
        if not str(error.name or getattr(error.__context__, "name", "")).startswith(_OF_EXTRAS):
            raise
        extra = "serve" if command == "serve" else "demo"
        print(f'This command needs: pip install "lenient-tool-calls[{extra}]"', file=sys.stderr)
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
    demo.add_argument("--model", help="a model to run live; default: recorded replies")

    doctor = commands.add_parser("doctor", help="try a model without the wrapper and with it")
    doctor.add_argument("--model", required=True, help="the model's name on the server")
    doctor.add_argument("--tools", metavar="FILE", help="your own tools, as JSON; none is run")
    doctor.add_argument("--questions", metavar="FILE", help="your own questions about those tools")
    doctor.add_argument("--quick", action="store_true", help="ask only six questions")

    parse = commands.add_parser("parse", help="explain one saved reply")
    parse.add_argument("file", nargs="?", default="-", help="the reply; default: standard input")
    parse.add_argument("--tools", required=True, metavar="FILE", help="OpenAI, bare or MCP tools")
    parse.add_argument("--truncated", action="store_true", help="the reply hit the token limit")

    serve_flags.add_to(
        commands.add_parser(
            "serve",
            help="repair any client's tool calls, as a proxy",
            argument_default=argparse.SUPPRESS,
        )
    )

    explain = commands.add_parser("explain", help="show what `serve --record` has recorded")
    explain.add_argument("file", help="the recording, or a saved response; - for standard input")

    for command in (demo, doctor):
        command.add_argument(
            "--base-url",
            metavar="URL",
            help="Ollama, or a server with OpenAI's API; default: OLLAMA_HOST, or this machine",
        )
        command.add_argument(
            "--key-env",
            metavar="NAME",
            default="OPENAI_API_KEY",
            help="the variable that holds the server's key; default: %(default)s",
        )
    for command in (doctor, parse):
        command.add_argument("--json", action="store_true", dest="as_json", help="print JSON")
    return parser
