"""Fuzzes the scanner and the JSON reader with atheris. Not part of CI.

    pip install atheris
    python fuzz/fuzz_parsing.py -max_total_time=600 -timeout=20 -max_len=400

Any exception is a finding, and so is a reply that changes with its chunking.
"""

import json
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["lenient_core"]):
    from lenient_core import Catalog, Options, StreamParser, Text, parse
    from lenient_core.reply.reading import grammar_with
    from lenient_core.syntax.formats.table import DIALECTS
    from lenient_core.syntax.lexing.tolerant_json import (
        Unreadable,
        read_json,
        read_python_arguments,
    )
    from lenient_core.syntax.tokens import REASONING

GRAMMAR = grammar_with()
DATA = Path(__file__).parents[1] / "tests/data"
CASES = [
    json.loads(line)
    for name in ("reported", "doubtful", "families", "traffic")
    for line in (DATA / f"{name}.jsonl").read_text("utf-8").splitlines()
]
TOOLS = {tool["function"]["name"]: tool for case in CASES for tool in case["tools"]}
CATALOG = Catalog([*TOOLS.values(), {"name": "add"}])
STRAY_BYTE = re.compile("[\udc80-\udcff]")
PIECES = [
    *sorted({*GRAMMAR.dialects, *GRAMMAR.finishers, *GRAMMAR.results, *REASONING}),
    *(dialect.example for dialect in DIALECTS),
    *["\n> ", "\n| ", "\n\n    ", "\n```\n", "<pre>", "</think>", "Let me:", "I won't", "?"] * 20,
    *["```python\n", "</param", "<parameter=add>", "['add(a=1)'", "('add', ", "thought\n"] * 10,
]
OPTIONS = [
    Options(),
    Options(after_fabrication="keep"),
    Options(starts_in_reasoning=True),
    Options(previews=True),
]


def text_of(data: bytes) -> str:
    """Read the input as UTF-8, where each invalid byte stands for a piece of markup."""
    text = data.decode(errors="surrogateescape")
    return STRAY_BYTE.sub(
        lambda byte: PIECES[(ord(byte[0]) + 128 * byte.start()) % len(PIECES)], text
    )


def check(data: bytes) -> None:
    flags, text = int.from_bytes(data[:1]), text_of(data[1:])
    size, truncated, options = flags % 7 + 1, flags > 127, OPTIONS[flags % 4]
    for read in (read_json, read_python_arguments):
        with suppress(Unreadable):
            read(text)
    parser = StreamParser(CATALOG, options=options)
    chunks = (text[start : start + size] for start in range(0, len(text), size))
    events = [event for chunk in chunks for event in parser.feed(chunk)] + parser.finish(truncated)
    assert "".join(event.text for event in events if isinstance(event, Text)) == parser.reply.text
    assert parser.reply == parse(text, CATALOG, truncated, options=options), (text, size)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        seeds = [case["text"] for case in CASES] + [dialect.example for dialect in DIALECTS]
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(bytes([number % 128]) + seed.encode())
        atheris.Setup([*sys.argv, corpus], check)
        atheris.Fuzz()
