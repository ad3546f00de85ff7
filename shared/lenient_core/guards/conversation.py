"""What has happened before a reply: what the user asked, and what real tools have answered."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from lenient_core.language import speech
from lenient_core.messages import Message, NativeCall
from lenient_core.prompt.wording import Wording
from lenient_core.tools.catalog import Tool
from lenient_core.tools.results import ToolResult

_LONGEST_ERROR = 10_000  # JSON that is longer than this is data, and is not read to find out.
_FAILED = ("error", "failed")
_SCALARS = {str, int, float, bool, type(None)}


class Progress(NamedTuple):
    tries: int
    succeeded: bool
    lately: bool  # it has succeeded since the user last spoke


@dataclass(frozen=True)
class Conversation:
    messages: Sequence[Message]
    tools: Mapping[str, Tool]  # those that may be called
    wording: Wording
    left_out: int = 0  # how many of the first results the model no longer sees

    @cached_property
    def request(self) -> str:
        """What the user last said."""
        return next((m.text for m in reversed(self.messages) if m.role == "user"), "")

    @cached_property
    def results(self) -> list[ToolResult]:
        """What real tools have answered. Nothing counts that the model or the user wrote."""
        calls: dict[str | None, NativeCall] = {}
        results = []
        for message in self.messages:
            for made in message.calls:
                calls[made.id] = made
            if message.role == "tool":
                call = calls.get(message.call_id) or NativeCall(None, message.name or "", {})
                results.append(
                    ToolResult(call.name, _as_json(call.args), message.text, message.call_id or "")
                )
        return results

    @cached_property
    def recent(self) -> list[ToolResult]:
        """The results since the user last spoke."""
        return self._results_since("user")

    @cached_property
    def latest(self) -> list[ToolResult]:
        """The results that the reply follows at once."""
        return self._results_since("user", "assistant")

    @cached_property
    def earlier(self) -> list[ToolResult]:
        """The recent results before those."""
        return self.recent[: len(self.recent) - len(self.latest)]

    @cached_property
    def not_run(self) -> Sequence[Mapping[str, Any]]:
        """The calls that the last reply had to leave out, beside those that it made."""
        last = next((m for m in reversed(self.messages) if m.role == "assistant"), None)
        return (last.report or {}).get("not_run", ()) if last and last.calls else ()

    @cached_property
    def due(self) -> str | None:
        """The tool of one that only had to wait. Unasked, a model seldom sends it again."""
        names = (entry["name"] for entry in self.not_run if entry.get("due"))
        is_ready = not any(map(self.came_to_nothing, self.latest))
        return next((name for name in names if name in self.tools and is_ready), None)

    @cached_property
    def seen(self) -> str:
        """All the text that the model has seen, folded for comparing."""
        texts = [message.text for message in self.messages]
        texts += [str(call.args) for message in self.messages for call in message.calls]
        return folded("\n".join([*texts, *(tool.as_json for tool in self.tools.values())]))

    @cached_property
    def has_media(self) -> bool:
        return any(message.media for message in self.messages)

    def came_to_nothing(self, result: ToolResult) -> bool:
        """Whether it failed or found nothing. From a tool that acts, silence is success."""
        empty = self.reads(result) and _is_empty(_small_data(result) or result.text.strip())
        return empty or self.failed(result)

    def reads(self, result: ToolResult) -> bool:
        """Whether it comes from a tool that only reads."""
        return result.name in self.tools and self.tools[result.name].read_only

    def failed(self, result: ToolResult) -> bool:
        if (result.id, result.text) in self._marked_as_failed:
            return True
        if isinstance(data := _small_data(result), dict):
            status = str(data.get("status")).lower()
            says_so = data.get("success") is False or data.get("ok") is False
            is_measure = isinstance(data.get("error"), float)
            return says_so or (bool(data.get("error")) and not is_measure) or status in _FAILED
        return bool(speech.ERROR.match(result.text[:200]))

    def keys_taken(self, name: str) -> set[str]:
        """Return the keys of the tool's calls that have succeeded."""
        worked = (each for each in self.results if each.name == name and not self.failed(each))
        return {key for result in worked for key in result.args}

    def succeeded(self, name: str) -> bool:
        """Whether the tool has given a result that is no error, at any time."""
        return self.progress(name).succeeded

    def progress(self, name: str) -> Progress:
        """Add what the latest report knows of a tool, since a summary may have taken its result."""
        shown = [not self.failed(result) for result in self.results if result.name == name]
        lately = any(result.name == name and not self.failed(result) for result in self.recent)
        tries, has_spoken = 0, False
        for message in reversed(self.messages):
            tries += sum(call.name == name for call in message.calls)
            if known := (message.report or {}).get("progress", {}).get(name):
                return Progress(
                    max(len(shown), known["tries"] + tries),
                    any(shown) or known["succeeded"],
                    lately or (known["lately"] and not has_spoken),
                )
            has_spoken |= message.role == "user"
        return Progress(len(shown), any(shown), lately)

    @cached_property
    def _marked_as_failed(self) -> set[tuple[str, str]]:
        return {(each.call_id or "", each.text) for each in self.messages if each.failed}

    def _results_since(self, *roles: str) -> list[ToolResult]:
        count = 0
        for message in reversed(self.messages):
            if message.role in roles:
                break
            count += message.role == "tool"
        return self.results[len(self.results) - count :]


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _small_data(result: ToolResult) -> Any:
    is_small = len(result.text) <= _LONGEST_ERROR
    return result.data if is_small and result.text.lstrip().startswith(("{", "[")) else None


def _is_empty(data: Any) -> bool:
    if isinstance(data, dict):
        return all(map(_is_empty, data.values()))
    return data in ("", "[]", "{}", "null", "None", None, [])


def _as_json(args: Any) -> Any:
    if type(args) is dict and _SCALARS.issuperset(map(type, args.values())):
        return dict(args)
    return to_jsonable_python(args, fallback=str, bytes_mode="base64")
