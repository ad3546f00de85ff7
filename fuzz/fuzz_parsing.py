"""Fuzzes the scanner and the JSON reader with atheris. Not part of CI.

    pip install atheris
    python fuzz/fuzz_parsing.py -max_total_time=600 -timeout=5

Any exception is a finding, and so is a reply that changes with its chunking.
"""

import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["lenient_core"]):
    from lenient_core import Catalog, Options, StreamParser, parse
    from lenient_core.parsing.formats.table import DIALECTS
    from lenient_core.parsing.tolerant_json import Unreadable, read_json, read_python_arguments

REPORTED = Path(__file__).parents[1] / "tests/data/reported.jsonl"
CASES = [json.loads(line) for line in REPORTED.read_text("utf-8").splitlines()]
TOOLS = {tool["function"]["name"]: tool for case in CASES for tool in case["tools"]}
CATALOG = Catalog([*TOOLS.values(), {"name": "add"}])
OPTIONS = [Options(), Options(after_fabrication="keep"), Options(starts_in_reasoning=True)]


def check(data: bytes) -> None:
    flags, text = int.from_bytes(data[:1]), data[1:].decode(errors="replace")
    size, truncated, options = flags % 7 + 1, flags > 127, OPTIONS[flags % 3]
    for read in (read_json, read_python_arguments):
        with suppress(Unreadable):
            read(text)
    parser = StreamParser(CATALOG, options=options)
    for start in range(0, len(text), size):
        parser.feed(text[start : start + size])
    parser.finish(truncated)
    assert parser.reply == parse(text, CATALOG, truncated, options=options), (text, size)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        seeds = [case["text"] for case in CASES] + [dialect.example for dialect in DIALECTS]
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(b"\0" + seed.encode())
        atheris.Setup([*sys.argv, corpus], check)
        atheris.Fuzz()
