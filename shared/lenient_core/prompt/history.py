"""The conversation as the model should see it. The caller's messages are never changed."""

import json
import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, groupby

from lenient_core.messages import Message, NativeCall
from lenient_core.prompt.call_formats import IN_WORDS, Called, CallFormat
from lenient_core.prompt.escaping import inert
from lenient_core.prompt.wording import Wording
from lenient_core.reply.reading import Context, Reading
from lenient_core.syntax.lexing.json_values import data_in
from lenient_core.syntax.tokens import OBSERVATION, RESULTS
from lenient_core.tools.catalog import Catalog
from lenient_core.tools.read_options import DEFAULTS
from lenient_core.tools.results import ToolResult

_MAY_HOLD_INVENTION = re.compile("|".join(map(re.escape, [*RESULTS, *OBSERVATION])))


def cleaned(messages: Sequence[Message], catalog: Catalog, wording: Wording) -> list[Message]:
    """Take out invalid calls and invented results: one of them can fail every later request."""
    kept: list[Message] = []
    dropped: set[str | None] = set()
    for message in messages:
        if message.role == "assistant" and _is_sound(message):
            dropped = set()
        elif message.role == "assistant":
            message = _as_reported(message, wording)
            calls = [_well_formed(call) for call in message.calls]
            dropped = {old.id for old, new in zip(message.calls, calls, strict=True) if not new}
            valid = [call for call in calls if call]
            text = message.text if message.report else _without_invention(message, kept, catalog)
            if text != message.text or valid != list(message.calls):
                text = text if valid or text.strip() else wording.not_run.format()
                message = replace(message, text=text, calls=valid, source=None)
        if message.role != "tool" or message.call_id not in dropped:
            kept.append(message)
    return kept


def as_text(
    messages: Sequence[Message],
    form: CallFormat,
    names: Mapping[str, str],
    wanted: Callable[[NativeCall], bool] = lambda call: True,
) -> list[Message]:
    """Write the `wanted` batches of calls as text, and each one's results as one user message."""
    written: list[Message] = []
    called: dict[str | None, str | None] = {}  # each id's tool; None if its call stays native
    count = 0

    def is_result_to_write(message: Message) -> bool:
        return message.role == "tool" and called.get(message.call_id, "") is not None

    for is_batch, group in groupby(messages, is_result_to_write):
        if is_batch:
            named = ((called.get(m.call_id) or m.name or "tool", m) for m in group)
            results = [replace(message, name=names.get(name, name)) for name, message in named]
            written.append(_results_message(results, form))
            continue
        for position, message in enumerate(group):
            if any(map(wanted, message.calls)):
                called |= {call.id: call.name for call in message.calls}
                written.append(replace(_with_calls_in_text(message, form, names, count), calls=()))
            else:
                called |= {call.id: None for call in message.calls}
                _append(written, message, follows_results=position == 0)
            count += len(message.calls)
    return written


def _append(written: list[Message], message: Message, *, follows_results: bool) -> None:
    """Many templates refuse two user messages in a row."""
    if written and follows_results and message.role == "user":
        results = written.pop()
        message = replace(results, note=message.text, media=[*results.media, *message.media])
    written.append(message)


def with_calls_in_text(messages: Sequence[Message], form: CallFormat) -> list[Message]:
    """Write each call as text as well, for a template that leaves it out."""
    counts = accumulate((len(message.calls) for message in messages), initial=0)
    return [_with_calls_in_text(m, form, {}, n) for m, n in zip(messages, counts, strict=False)]


def _with_calls_in_text(
    message: Message, form: CallFormat, names: Mapping[str, str], count: int
) -> Message:
    if not message.calls:
        return message
    calls = [(names.get(call.name, call.name), inert(call.args)) for call in message.calls]
    prose = message.text
    if form is IN_WORDS:  # Shown its own announcement beside ours, a model writes more and more.
        lines = prose.splitlines(keepends=True)
        prose = "".join(line for line in lines if not any(name in line for name, _ in calls))
    text = f"{prose.rstrip()}\n{form.write(calls, count)}".lstrip("\n")
    return replace(message, text=text, source=None)


def as_step(text: str, reasoning: str, calls: Sequence[Called], wording: Wording) -> list[Message]:
    """Tell a reply as a step of the tool loop, with a result for each call that did not run."""
    made = [NativeCall(f"not_run_{n}", name, args) for n, (name, args) in enumerate(calls)]
    results = [Message("tool", wording.not_run.format(), call_id=call.id) for call in made]
    return [Message("assistant", text, calls=made, reasoning=reasoning), *results]


def with_system_note(messages: Sequence[Message], note: str, default: str | None) -> list[Message]:
    """`default` is the system prompt that the model gets if a request brings none.

    If there is one that we do not know, a system message of ours would displace it.
    """
    if messages and messages[0].role == "system":
        return [_noted(messages[0], note), *messages[1:]]
    if default is None:
        return with_opening(messages, note)
    return [Message("system", f"{default}\n\n{note}" if default else note), *messages]


def with_opening(messages: Sequence[Message], text: str) -> list[Message]:
    """Put the text at the start of the first message, in the user's voice."""
    if not messages or messages[0].role != "user":
        return [Message("user", text), *messages]
    first, *rest = messages
    return [replace(first, text=f"{text}\n\n{first.text}".strip(), source=None), *rest]


def with_user_note(messages: Sequence[Message], note: str, *, after_tool: bool) -> list[Message]:
    """Many templates refuse two user messages in a row, and some refuse one `after_tool`."""
    if messages and messages[-1].role in (("user",) if after_tool else ("user", "tool")):
        return [*messages[:-1], _noted(messages[-1], note)]
    return [*messages, Message("user", note)]


def _noted(message: Message, note: str) -> Message:
    return replace(message, note=f"{message.note}\n\n{note}".strip())


def _as_reported(message: Message, wording: Wording) -> Message:
    """Leave out what a stream showed of rejected replies, and name the calls of a failed turn."""
    report = message.report or {}
    withdrawn = report.get("withdrawn") or {}
    withdrawn = withdrawn if _still_opens_with(message.text, withdrawn) else {}
    entries = () if any(call.name for call in message.calls) else report.get("not_run", ())
    if not (withdrawn or entries):
        return message
    failed = [wording.failed_call.format(**entry) for entry in entries]
    text = "\n".join([message.text[withdrawn.get("text", 0) :], *failed]).strip()
    reasoning = message.reasoning[withdrawn.get("reasoning", 0) :]
    return replace(message, text=text, reasoning=reasoning, source=None)


def checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _still_opens_with(text: str, withdrawn: Mapping[str, int]) -> bool:
    """The message may have been edited since. An older report tells only where the break was."""
    opening = text[: (length := withdrawn.get("text", 0))]
    if "checksum" in withdrawn:
        return checksum(opening) == withdrawn["checksum"]
    return not length or len(text) == length or opening.endswith("\n\n")


def _results_message(batch: Sequence[Message], form: CallFormat) -> Message:
    results = [
        ToolResult(each.name or "", {}, inert(each.text), each.call_id or "") for each in batch
    ]
    return Message("user", form.results(results), [block for each in batch for block in each.media])


def _is_sound(message: Message) -> bool:
    """Most messages need nothing, and a long history has thousands."""
    report = message.report or ()
    if "withdrawn" in report or "not_run" in report or _MAY_HOLD_INVENTION.search(message.text):
        return False
    return all(call.name and type(call.args) is dict for call in message.calls)


def _well_formed(call: NativeCall) -> NativeCall | None:
    if isinstance(call.args, str):
        try:
            call = replace(call, args=json.loads(call.args))
        except (ValueError, RecursionError):
            call = replace(call, args=data_in(call.args))
    return call if call.name and isinstance(call.args, dict) else None


def _without_invention(message: Message, earlier: Sequence[Message], catalog: Catalog) -> str:
    """For a message that no wrapper is known to have read. It may rightly quote a real result."""
    text = message.text
    if not len(catalog) or not _MAY_HOLD_INVENTION.search(text):
        return text
    results = [ToolResult(m.name or "", {}, m.text) for m in earlier if m.role == "tool"]
    request = next((m.text for m in reversed(earlier) if m.role == "user"), "")
    reading = Reading(catalog, DEFAULTS, Context(results, user_text=request))
    reading.finish(text, truncated=False)
    start = reading.conclude().invented_from
    return text if start is None else text[:start].rstrip()
