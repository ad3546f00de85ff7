"""The conversation as the model should see it. The caller's messages are never changed."""

import html
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from lenient_core.coercers import ToolResult
from lenient_core.messages import Message, NativeCall
from lenient_core.options import DEFAULTS
from lenient_core.parsing.formats.tokens import OBSERVATION, RESULTS
from lenient_core.parsing.plain import plain
from lenient_core.parsing.tolerant_json import Unreadable, read_json
from lenient_core.prompting.prompt import written_call
from lenient_core.reading import Context, Reading
from lenient_core.repair.catalog import Catalog

_MAY_HOLD_INVENTION = re.compile("|".join(map(re.escape, [*RESULTS, *OBSERVATION])))
_RESULT_TAG = re.compile(r"<(?=/(?:result|function_results)\s*>)", re.IGNORECASE)
_RESULT_BLOCK = re.compile(
    r'<result name="(?P<name>[^"]*)"(?: id="(?P<id>[^"]*)")?>(?P<text>.*?)(?:</result>|\Z)', re.S
)
_NOT_RUN = "(No tool was run.)"


def cleaned(messages: Sequence[Message], catalog: Catalog) -> list[Message]:
    """Take out invalid calls and invented results: one of them can fail every later request."""
    kept: list[Message] = []
    dropped: set[str | None] = set()
    for message in messages:
        if message.role == "assistant":
            calls = [_well_formed(call) for call in message.calls]
            dropped = {old.id for old, new in zip(message.calls, calls, strict=True) if not new}
            valid = [call for call in calls if call]
            text = _without_invention(message.text, catalog)
            if text != message.text or valid != list(message.calls):
                text = text if valid or text.strip() else _NOT_RUN
                message = replace(message, text=text, calls=valid, source=None)
        if message.role != "tool" or message.call_id not in dropped:
            kept.append(message)
    return kept


def results_in(messages: Sequence[Message]) -> list[ToolResult]:
    """Return what real tools have answered. Nothing that the model wrote counts."""
    calls: dict[str | None, NativeCall] = {}
    results = []
    for message in messages:
        found: list[tuple[str | None, str | None, str]] = []
        if message.role == "assistant":
            calls |= {call.id: call for call in message.calls}
        elif message.role == "tool":
            found = [(message.call_id, message.name, message.text)]
        elif "<function_results>" in message.text:
            blocks = _RESULT_BLOCK.finditer(message.text)
            found = [(block["id"], block["name"], block["text"].strip("\n")) for block in blocks]
        for call_id, name, text in found:
            call = calls.get(call_id) or NativeCall(call_id, name or "", {})
            results.append(ToolResult(call.name, plain(call.args), text, call_id or ""))
    return results


def as_text(
    messages: Sequence[Message],
    names: Mapping[str, str],
    wanted: Callable[[NativeCall], bool] = lambda call: True,
) -> list[Message]:
    """Write the `wanted` batches of calls as text, and each one's results as one user message."""
    written: list[Message] = []
    native: set[str | None] = set()
    called: dict[str | None, str] = {}
    batch: list[Message] = []
    for message in [*messages, None]:
        if message and message.role == "tool" and message.call_id not in native:
            name = called.get(message.call_id) or message.name or "tool"
            batch.append(replace(message, name=names.get(name, name)))
            continue
        if batch:
            results, batch = _results_message(batch), []
            if message and message.role == "user":  # Many templates refuse two in a row.
                media = [*results.media, *message.media]
                results, message = replace(results, note=message.text, media=media), None
            written.append(results)
        if message and any(map(wanted, message.calls)):
            called |= {call.id: call.name for call in message.calls}
            lines = [written_call(names.get(c.name, c.name), c.args) for c in message.calls]
            text = "\n".join([message.text.rstrip(), *lines]).lstrip("\n")
            written.append(replace(message, text=text, calls=(), source=None))
        elif message:
            native |= {call.id for call in message.calls}
            written.append(message)
    return written


def with_system_note(messages: Sequence[Message], note: str) -> list[Message]:
    if messages and messages[0].role == "system":
        return [replace(messages[0], note=note), *messages[1:]]
    return [Message("system", note), *messages]


def with_user_note(messages: Sequence[Message], note: str) -> list[Message]:
    """Many chat templates refuse two user messages in a row, so join the last one if it is."""
    if messages and messages[-1].role == "user":
        last = messages[-1]
        return [*messages[:-1], replace(last, note=f"{last.note}\n\n{note}".strip())]
    return [*messages, Message("user", note)]


def _results_message(results: Sequence[Message]) -> Message:
    blocks = [
        f'<result name="{html.escape(result.name or "")}" id="{html.escape(result.call_id or "")}">'
        f"\n{_RESULT_TAG.sub('&lt;', result.text)}\n</result>"
        for result in results
    ]
    text = "\n".join(["<function_results>", *blocks, "</function_results>"])
    return Message("user", text, media=[block for result in results for block in result.media])


def _well_formed(call: NativeCall) -> NativeCall | None:
    if not call.name:
        return None
    if isinstance(call.args, dict):
        return call
    try:
        args = plain(read_json(call.args)[0]) if isinstance(call.args, str) else None
    except Unreadable:
        return None
    return replace(call, args=args) if isinstance(args, dict) else None


def _without_invention(text: str, catalog: Catalog) -> str:
    if not len(catalog) or not _MAY_HOLD_INVENTION.search(text):
        return text
    reading = Reading(catalog, DEFAULTS, Context())
    reading.finish(text, truncated=False)
    start = reading.conclude().invented_from
    return text if start is None else text[:start].rstrip()
