"""CPU time and memory of parsing, repair and the wrappers, all in one run.

    python -m benchmarks.speed [call|scaling|previews|limits|catalog|wrappers]...

SGLang's detector is measured too if `llm-router-utils` is installed.
"""

import json
import sys
import time
import tracemalloc
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from benchmarks.limits import OVER_LIMIT, refuse
from lenient_core import Catalog, Options, StreamParser, parse
from lenient_core.tools.read_options import DEFAULTS, ReadOptions

FIELDS = {
    "path": {"type": "string"},
    "text": {"type": "string"},
    "mode": {"type": "integer"},
    "rows": {"type": "array", "items": {"type": "object"}},
}
TOOL = {"name": "write_file", "parameters": {"type": "object", "properties": FIELDS}}
TOOLS = [{"type": "function", "function": TOOL}]
CATALOG = Catalog(TOOLS)
PROSE = "The tide turns at noon, so the boats leave early. Nobody waits for the ferry in winter.\n"
CODE = 'def area(r):\n    return {"value": 3.14 * r[0] < 2}\n'
ROW = '{"id": 1204, "port": "Oban", "depth": 4.5, "open": true}, '
ARGUMENTS = {"path": "notes/harbour.txt", "text": PROSE, "mode": 420}
BODY = json.dumps({"name": "write_file", "arguments": ARGUMENTS})
CALL = f"<tool_call>\n{BODY}\n</tool_call>"
REPLY = f"Let me write the note first.\n{CALL}"

SHAPES: dict[str, Callable[[int], str]] = {
    "JSON argument": lambda n: CALL.replace('"The', json.dumps(fill(CODE, n))[:-1]),
    "Tagged argument": lambda n: (
        f"<function=write_file><parameter=text>{fill(CODE, n)}</parameter></function>"
    ),
    "Prose": lambda n: fill(PROSE, n),
    "Code block": lambda n: f"```python\n{fill(CODE, n)}\n```",
    "Openers": lambda n: fill("<tool_call>", n),
    "Braces": lambda n: fill("{", n),
    "Objects": lambda n: fill('{"name": ', n),
    "Backticks": lambda n: fill("`", n),
}


def fill(unit: str, size: int) -> str:
    return unit * (size // len(unit))


def chunks(text: str) -> Iterator[str]:
    return (text[start : start + 4] for start in range(0, len(text), 4))


def stream(pieces: Any, options: ReadOptions = DEFAULTS) -> None:
    parser = StreamParser(CATALOG, options=options)
    deque(map(parser.feed, pieces), maxlen=0)
    parser.finish()


def cpu(*jobs: Callable[[], object], times: int = 1, rounds: int = 9) -> list[float]:
    """Return each job's least CPU time in seconds, over rounds that take turns."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.process_time()
            for _ in range(times):
                job()
            best[index] = min(best[index], (time.process_time() - start) / times)
    return best


def row(*cells: object) -> None:
    print("| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells) + " |")


def sglang() -> dict[str, Callable[[], object]]:
    try:
        from llm_router_utils.sglang.srt.entrypoints.openai.protocol import Tool
        from llm_router_utils.sglang.srt.function_call.qwen25_detector import Qwen25Detector
    except ImportError:
        print("SGLang is left out: llm-router-utils is not installed.")
        return {}
    tools = [Tool(**tool) for tool in TOOLS]
    assert Qwen25Detector().detect_and_parse(REPLY, tools).calls
    return {"SGLang's Qwen25Detector": lambda: Qwen25Detector().detect_and_parse(REPLY, tools)}


def call() -> None:
    def through_stream_parser() -> list[Any]:
        parser = StreamParser(CATALOG)
        return parser.feed(REPLY) + parser.finish()

    assert through_stream_parser()[-1].args == ARGUMENTS
    jobs = {
        "json.loads": lambda: json.loads(BODY),
        "StreamParser, in one chunk": through_stream_parser,
        "StreamParser, in chunks of 4": partial(stream, list(chunks(REPLY))),
        **sglang(),
    }
    seconds = dict(zip(jobs, cpu(*jobs.values(), times=20, rounds=300), strict=True))
    prose = list(chunks(fill(PROSE, 40_000)))
    seconds["4 characters of prose"] = cpu(partial(stream, prose))[0] / len(prose)
    print(f"A sentence, then a call of {len(CALL)} bytes")
    for name, each in seconds.items():
        row(name, f"{each * 1e6:.2f} µs", each / seconds["json.loads"])


def scaling() -> None:
    print("| Streamed in 4-character chunks | 100 KB | 1 MB | Ratio | Peak memory / input |")
    for name, make in SHAPES.items():
        texts = make(100_000), make(1_000_000)
        small, large = cpu(*(partial(stream, list(chunks(text))) for text in texts), rounds=3)
        tracemalloc.start()
        stream(chunks(texts[0]))
        peak = tracemalloc.get_traced_memory()[1] / len(texts[0])
        tracemalloc.stop()
        row(name, f"{small * 1e3:.0f} ms", f"{large * 1e3:.0f} ms", large / small, peak)


def previews() -> None:
    print("| With previews, in 4-character chunks | 100 KB | 1 MB | Ratio |")
    for name in ("JSON argument", "Tagged argument"):
        pieces = (list(chunks(SHAPES[name](size))) for size in (100_000, 1_000_000))
        small, large = cpu(*(partial(stream, p, Options(previews=True)) for p in pieces), rounds=2)
        row(name, f"{small * 1e3:.0f} ms", f"{large * 1e3:.0f} ms", large / small)
    rows = list(chunks(CALL.replace('"mode"', f'"rows": [{fill(ROW, 47_000)}{{}}], "mode"')))
    plain, shown = cpu(partial(stream, rows), partial(stream, rows, Options(previews=True)))
    print("| 47 KB of rows | Without previews | With | Ratio |")
    row("Rows", f"{plain * 1e3:.0f} ms", f"{shown * 1e3:.0f} ms", shown / plain)


def limits() -> None:
    for name, make in OVER_LIMIT.items():
        text = make()
        row(name, *refuse(text), f"{cpu(partial(refuse, text), rounds=2)[0] * 1e3:.0f} ms")


def catalog() -> None:
    sizes = (10, 1000)
    catalogs = [
        Catalog([TOOL, *(TOOL | {"name": f"tool_{i}"} for i in range(n - 1))]) for n in sizes
    ]
    few, many = cpu(*(partial(parse, CALL, each) for each in catalogs), times=2000)
    row("10 and 1,000 tools", f"{few * 1e6:.1f} µs", f"{many * 1e6:.1f} µs", many / few)


def wrappers() -> None:
    from langchain_ollama import ChatOllama
    from llama_index.core.llms import ChatMessage
    from llama_index.llms.ollama import Ollama
    from ollama import Client

    from benchmarks.instant import InstantChat, InstantLLM, instant_ollama
    from langchain_lenient import ChatLenient
    from llamaindex_lenient import LenientLLM

    def job(model: Any) -> Callable[[], object]:
        if hasattr(model, "stream_chat"):
            return lambda: deque(model.stream_chat([ChatMessage("Go.")], tools=TOOLS), maxlen=0)
        bound = model.bind(tools=TOOLS) if type(model) is InstantChat else model.bind_tools(TOOLS)
        return lambda: deque(bound.stream("Go."), maxlen=0)

    print("| Model | Chunks | Unwrapped | Wrapped | Ratio |")
    for size in (400, 4000):
        pieces = list(chunks(fill(PROSE, size) + CALL))
        http = {"transport": instant_ollama(pieces)}
        for wrap, model in (
            (ChatLenient, InstantChat(chunks=pieces)),
            (LenientLLM, InstantLLM(chunks=pieces)),
            (ChatLenient, ChatOllama(model="instant", client_kwargs=http)),
            (LenientLLM, Ollama("instant", context_window=4096, client=Client(**http))),
        ):
            plain, wrapped = cpu(job(model), job(wrap(model)), times=2, rounds=100)
            times = (f"{seconds * 1e3:.1f} ms" for seconds in (plain, wrapped))
            row(type(model).__name__, len(pieces), *times, wrapped / plain)


if __name__ == "__main__":
    for part in (call, scaling, previews, limits, catalog, wrappers):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
            print()
