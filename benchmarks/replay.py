"""Replays recorded conversations through the wrapper, and counts what it second-guesses.

    python -m benchmarks.replay FILE... [--guards auto claims] [--show]
    python -m benchmarks.replay FILE... --text-calls [--save FATES] [--against FATES] [--show]

A file holds one conversation a line, with `tools` and `messages` in OpenAI's chat format. Each of
the assistant's turns is given to `ChatLenient` with the history before it, and a stub answers with
the recorded reply, however often it is asked. That is done twice: with the calls as native calls,
and with the calls as `<tool_call>` text after the reply's own prose. That prose is also given
alone, as a stall.

`--text-calls` is for models that wrote their calls as text, which a message holds in `raw` or else
in `content`. It counts what becomes of those calls. `--save` keeps each reply's fate, so that
another version can be compared with this one by `--against`.
"""

import argparse
import json
import logging
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, ChatResult

from langchain_lenient import ChatLenient


class Recorded(BaseChatModel):
    model: str
    reply: AIMessage = AIMessage("")
    requests: list[int] = [0]  # noqa: RUF012 (a field, which a copy shares)

    @property
    def _llm_type(self) -> str:
        return "recorded"

    def bind_tools(self, tools: Any, **kwargs: Any) -> Any:
        return self.bind(tools=tools)

    def _generate(self, *args: Any, **kwargs: Any) -> ChatResult:
        self.requests[0] += 1
        return ChatResult(generations=[ChatGeneration(message=self.reply)])


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    doubts: Counter[str] = field(default_factory=Counter)
    examples: list[str] = field(default_factory=list)

    def add(self, what: str, place: str, reply: AIMessage) -> None:
        self.counts[what] += 1
        calls = [(call["name"], call["args"]) for call in reply.tool_calls]
        self.examples.append(f"{what} at {place}: {reply.text[-300:]!r} {calls!r:.300}")

    def share(self, what: str, of: str) -> str:
        return f"{self.counts[what]} ({self.counts[what] / max(self.counts[of], 1):.2%})"


def turns(path: Path) -> Iterator[tuple[str, dict[str, Any], list[BaseMessage], AIMessage]]:
    """Yield each recorded reply, with its place, its conversation and the history before it."""
    with path.open(encoding="utf-8") as lines:
        for number, line in enumerate(filter(str.strip, lines), start=1):
            recorded = json.loads(line)
            messages = convert_to_messages(recorded["messages"])
            for index, message in enumerate(messages):
                if isinstance(message, AIMessage) and recorded.get("tools"):
                    place = f"line {number}, message {index}"
                    yield place, recorded, messages[:index], message


def as_text(reply: AIMessage) -> AIMessage:
    calls = [{"name": call["name"], "arguments": call["args"]} for call in reply.tool_calls]
    tagged = [f"<tool_call>\n{json.dumps(c, ensure_ascii=False)}\n</tool_call>" for c in calls]
    return AIMessage("\n".join([reply.text, *tagged]).strip())


def replay(path: Path, model: str, guards: Sequence[Any]) -> Tally:
    tally, stub = Tally(), Recorded(model=model)
    llm = ChatLenient(stub, guards=guards)

    def ask(reply: AIMessage) -> tuple[AIMessage, dict[str, Any]]:
        stub.reply, stub.requests[0] = reply, 0
        answer = llm.bind_tools(recorded["tools"]).invoke(history)
        return answer, answer.response_metadata["lenient"]

    for place, recorded, history, reply in turns(path):  # noqa: B007 (`ask` reads them)
        tally.counts["turns"] += 1
        tally.counts["answers"] += not reply.tool_calls
        native, report = ask(reply)
        doubters = {doubt["guard"] for doubt in report["doubts"]}
        tally.doubts.update(doubters)
        if report["rejected"]:
            tally.add("rejected", place, reply)
        elif stub.requests[0] > 1:
            tally.add("questions", f"{place} ({', '.join(sorted(doubters))})", reply)
        if not (reply.tool_calls and native.tool_calls and reply.text.strip()):
            continue
        tally.counts["after prose"] += 1
        doubts = ask(AIMessage(reply.text))[1]["doubts"]
        tally.counts["stalls"] += any(doubt["guard"] == "stops_early" for doubt in doubts)
        answer, report = ask(as_text(reply))
        if report["rejected"] or any(doubt["guard"] == "unclear" for doubt in report["doubts"]):
            tally.add("asked about", place, reply)
        elif len(answer.tool_calls) != len(native.tool_calls):
            tally.add("dropped", place, reply)
    return tally


def fates(path: Path, model: str) -> Iterator[tuple[str, str, str]]:
    """Yield the place and the text of each reply with no native call, and what becomes of it."""
    for place, recorded, history, reply in turns(path):
        text = reply.additional_kwargs.get("raw") or ("" if reply.tool_calls else reply.text)
        if not text:
            continue
        stub = Recorded(model=recorded.get("model", model), reply=AIMessage(text))
        llm = ChatLenient(stub, guards=[], max_retries=0).bind_tools(recorded["tools"])
        answer = llm.invoke(history)
        report = answer.response_metadata["lenient"]
        if answer.tool_calls:
            yield place, text, "run"
        elif any(suspect["reason"] == "unclear" for suspect in report["suspects"]):
            yield place, text, "ask"
        else:
            yield place, text, "reject" if report["rejected"] else "text"


def report_text_calls(args: argparse.Namespace) -> None:
    """A text call is a reply that either version takes for more than text."""
    earlier = json.loads(args.against.read_text("utf-8")) if args.against else {}
    now: dict[str, str] = {}
    counts: dict[str, Counter[str]] = {path.stem: Counter() for path in args.files}
    for path in args.files:
        for place, text, fate in fates(path, args.model):
            now[key := f"{path.stem}, {place}"] = fate
            was = earlier.get(key, fate)
            if args.show and fate != was:
                print(f"{key}: {was}, now {fate}: {text[-400:]!r}")
            if {was, fate} != {"text"}:
                counts[path.stem].update(["calls", fate, f"was {was}", f"{was} to {fate}"])
    if args.save:
        args.save.write_text(json.dumps(now), "utf-8")
    print("| Recording | Text calls | Run at once | Ran before | Asked about ", end="")
    print("| Rejected | Ran, and now passed over |", "|---" * 7 + "|", sep="\n")
    for name, count in (counts | {"All": sum(counts.values(), Counter[str]())}).items():
        ran = [Tally(count).share(what, "calls") for what in ("run", "was run")]
        cells = [name, count["calls"], *ran, count["ask"], count["reject"], count["run to text"]]
        print(f"| {' | '.join(map(str, cells))} |")


def row(name: str, tally: Tally) -> str:
    doubts = ", ".join(f"`{guard}` {count}" for guard, count in tally.doubts.most_common())
    cells = [name, tally.counts["turns"], tally.share("questions", "turns"), doubts or "none"]
    cells += [tally.counts["rejected"], tally.counts["after prose"]]
    cells += [tally.share("asked about", "after prose"), tally.counts["dropped"]]
    cells += [tally.share("stalls", "after prose"), tally.counts["answers"]]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--model", default="qwen3", help="the name that the stub goes by")
    parser.add_argument("--guards", nargs="*", default=["auto"])
    parser.add_argument("--show", action="store_true", help="print each reply that is counted")
    parser.add_argument("--text-calls", action="store_true", help="count the calls written as text")
    parser.add_argument("--save", type=Path, help="write each reply's fate to this file")
    parser.add_argument("--against", type=Path, help="compare with the fates in this file")
    args = parser.parse_args()

    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    if args.text_calls:
        report_text_calls(args)
        return
    tallies = {path.stem: replay(path, args.model, args.guards) for path in args.files}
    total = Tally()
    for name, tally in tallies.items():
        total.counts += tally.counts
        total.doubts += tally.doubts
        for example in tally.examples if args.show else ():
            print(f"{name}: {example}")
    print("| Recording | Turns | Cost a question | Doubts | Rejected ", end="")
    print(
        "| Calls after prose | Asked about | Dropped | Stalls caught | Answers |",
        "|---" * 10 + "|",
        sep="\n",
    )
    print(*(row(*each) for each in (tallies | {"All": total}).items()), sep="\n")


if __name__ == "__main__":
    main()
