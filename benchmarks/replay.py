"""Replays recorded conversations through the wrapper, and counts what it second-guesses.

    python -m benchmarks.replay FILE... [--guards auto claims] [--show]

A file holds one conversation a line, with `tools` and `messages` in OpenAI's chat format. Each of
the assistant's turns is given to `ChatLenient` with the history before it, and a stub answers with
the recorded reply, however often it is asked. That is done twice: with the calls as native calls,
and with the calls as `<tool_call>` text after the reply's own prose.
"""

import argparse
import json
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


def turns(path: Path) -> Iterator[tuple[str, list[Any], list[BaseMessage], AIMessage]]:
    """Yield each recorded reply, with its place, its tools and the history before it."""
    with path.open(encoding="utf-8") as lines:
        for number, line in enumerate(filter(str.strip, lines), start=1):
            recorded = json.loads(line)
            messages = convert_to_messages(recorded["messages"])
            for index, message in enumerate(messages):
                if isinstance(message, AIMessage) and recorded.get("tools"):
                    place = f"line {number}, message {index}"
                    yield place, recorded["tools"], messages[:index], message


def as_text(reply: AIMessage) -> AIMessage:
    calls = [{"name": call["name"], "arguments": call["args"]} for call in reply.tool_calls]
    tagged = [f"<tool_call>\n{json.dumps(c, ensure_ascii=False)}\n</tool_call>" for c in calls]
    return AIMessage("\n".join([reply.text, *tagged]).strip())


def replay(path: Path, model: str, guards: Sequence[Any]) -> Tally:
    tally, stub = Tally(), Recorded(model=model)
    llm = ChatLenient(stub, guards=guards)

    def ask(reply: AIMessage) -> tuple[AIMessage, dict[str, Any]]:
        stub.reply, stub.requests[0] = reply, 0
        answer = llm.bind_tools(tools).invoke(history)
        return answer, answer.response_metadata["lenient"]

    for place, tools, history, reply in turns(path):  # noqa: B007 (`ask` reads them)
        tally.counts["turns"] += 1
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
        answer, report = ask(as_text(reply))
        if report["rejected"] or any(doubt["guard"] == "unclear" for doubt in report["doubts"]):
            tally.add("asked about", place, reply)
        elif len(answer.tool_calls) != len(native.tool_calls):
            tally.add("dropped", place, reply)
    return tally


def row(name: str, tally: Tally) -> str:
    doubts = ", ".join(f"`{guard}` {count}" for guard, count in tally.doubts.most_common())
    cells = [name, tally.counts["turns"], tally.share("questions", "turns"), doubts or "none"]
    cells += [tally.counts["rejected"], tally.counts["after prose"]]
    cells += [tally.share("asked about", "after prose"), tally.counts["dropped"]]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--model", default="qwen3", help="the name that the stub goes by")
    parser.add_argument("--guards", nargs="*", default=["auto"])
    parser.add_argument("--show", action="store_true", help="print each reply that is counted")
    args = parser.parse_args()

    warnings.simplefilter("ignore")
    tallies = {path.stem: replay(path, args.model, args.guards) for path in args.files}
    total = Tally()
    for name, tally in tallies.items():
        total.counts += tally.counts
        total.doubts += tally.doubts
        for example in tally.examples if args.show else ():
            print(f"{name}: {example}")
    print("| Recording | Turns | Cost a question | Doubts | Rejected ", end="")
    print("| Calls after prose | Asked about | Dropped |", "|---" * 8 + "|", sep="\n")
    print(*(row(*each) for each in (tallies | {"All": total}).items()), sep="\n")


if __name__ == "__main__":
    main()
