"""Shows calls while they are written: under their resolved names, repaired, and only growing."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from lenient_core.events import Call, Discard, Event, Preview, Rejection
from lenient_core.syntax.dialects import NATIVE
from lenient_core.syntax.lexing.cursor import Tape
from lenient_core.syntax.lexing.json_values import map_texts, plain
from lenient_core.syntax.lexing.prefixes import OPEN, completed
from lenient_core.syntax.lexing.tolerant_json import Unreadable, read_json
from lenient_core.syntax.raw import MAX_CALL_SIZE, MAX_CALLS, Marking, RawCall, Untyped
from lenient_core.syntax.scanning.output import Output
from lenient_core.syntax.scanning.scanner import Scanner
from lenient_core.tools.check import Checker

# A preview holds all the arguments so far. Making one only when they have grown by a fraction keeps
# the cost of them all linear. A value costs as much as many characters, so rows wait for longer.
_LEAST_GROWTH, _MOST_GROWTH = 1 / 32, 1 / 2
_FREE_VALUES, _CHARACTERS_A_VALUE = 32, 8


@dataclass(slots=True)
class _Pace:
    due: float = 0  # the size from which the next preview is made

    def is_due(self, size: int) -> bool:
        return self.due < size <= MAX_CALL_SIZE

    def advance(self, size: int, shown: Iterable[Preview]) -> None:
        cost = (sum(_count(each.args) for each in shown) - _FREE_VALUES) * _CHARACTERS_A_VALUE
        self.due = size + min(max(cost, size * _LEAST_GROWTH), size * _MOST_GROWTH)


@dataclass(slots=True)
class _Arriving:
    name: str = ""
    arguments: Tape = field(default_factory=Tape)
    pace: _Pace = field(default_factory=_Pace)


class Previews:
    def __init__(self, checker: Checker) -> None:
        self.shown: dict[int, Preview] = {}
        self._tools = checker.tools
        self._checker = checker
        self._whole: list[RawCall] = []  # the written calls that were shown complete
        self._candidate: int | None = None  # where the one that is arriving began
        self._pace = _Pace()
        self._answer_pace = _Pace()
        self._native: dict[int, _Arriving] = {}

    def of_text(self, scanner: Scanner, only_tool: str | None) -> list[Event]:
        """Preview what the scanner has read since the last time."""
        events: list[Event] = []
        calls = scanner.calls_so_far()
        if self._whole and not (len(calls) >= len(self._whole) and calls[0] is self._whole[0]):
            events += self._discard()  # They were drafts, or went past a limit.
        for index in range(len(self._whole), min(len(calls), MAX_CALLS)):
            self._whole.append(calls[index])
            events += self._show(index, calls[index], whole=True)
        start, size = scanner.arriving()
        if start != self._candidate:
            self._candidate, self._pace = start, _Pace()
        if self._pace.is_due(size):
            for index, call in enumerate(scanner.read_ahead(), len(calls)):
                events += self._show(index, call)
            self._pace.advance(size, [each for at, each in self.shown.items() if at >= len(calls)])
        elif only_tool and not calls:
            events += self._of_answer(scanner.output, only_tool)
        return events

    def _of_answer(self, output: Output, name: str) -> list[Event]:
        """Preview the bare JSON that a forced choice takes as the arguments of `name`."""
        if not self._answer_pace.is_due(output.text.size):
            return []
        _, brace, rest = output.answer().partition("{")
        events = self._show(0, RawCall(name, brace + rest, "", "")) if brace else []
        self._answer_pace.advance(output.text.size, self.shown.values())
        return events

    def of_native(self, index: int, name: str, fragment: str) -> list[Event]:
        if index not in self._native and len(self._native) >= MAX_CALLS:
            return []
        call = self._native.setdefault(index, _Arriving())
        call.name = name or call.name
        call.arguments.append(fragment)
        if not call.name or not call.pace.is_due(call.arguments.size + 1):
            return []
        position = len(self._whole) + list(self._native).index(index)
        events = self._show(position, RawCall(call.name, str(call.arguments), NATIVE, ""))
        call.pace.advance(call.arguments.size + 1, self.shown.values())
        return events

    def closing(self, verdicts: Sequence[Call | Rejection]) -> list[Event]:
        """Bring the previews in line with the verdicts: complete them, or withdraw them."""
        calls = [verdict for verdict in verdicts if isinstance(verdict, Call)]
        if len(calls) < len(verdicts):
            return self._discard()
        names = dict(enumerate(call.name for call in calls))
        borne_out = all(names.get(index) == shown.name for index, shown in self.shown.items())
        events = [] if borne_out else self._discard()
        for index, call in enumerate(calls):
            events += self._send(Preview(index, call.name, plain(call.args)))
        return events

    def _discard(self) -> list[Event]:
        shown, self.shown, self._whole = self.shown, {}, []
        return [Discard()] if shown else []

    def _show(self, index: int, call: RawCall, *, whole: bool = False) -> list[Event]:
        if call.problem or OPEN in (call.name or OPEN) or index >= MAX_CALLS:
            return []
        args = call.args if whole else self._so_far(call)
        verdict = self._checker.check(replace(call, args=args, marking=Marking.MARKED))
        name, args, earlier = verdict.name or "", verdict.args, self.shown.get(index)
        is_renamed = earlier and earlier.name != name
        if name not in self._tools or not isinstance(args, dict) or is_renamed:
            return []
        if not whole:
            return self._send(Preview(index, name, self._settled(name, args, earlier)))
        return self._send(Preview(index, name, args)) if isinstance(verdict, Call) else []

    def _settled(self, name: str, args: dict[str, Any], earlier: Preview | None) -> Any:
        """Return as much of the growing arguments as will not have to be taken back."""
        args = {key: value for key, value in args.items() if self._can_show(name, key, value)}
        args = map_texts(args, lambda text: text.replace(OPEN, ""))
        return _grown(earlier.args, args) if earlier else args

    def _send(self, preview: Preview) -> list[Event]:
        if self.shown.get(preview.index) == preview:
            return []
        self.shown[preview.index] = preview
        return [replace(preview, args=plain(preview.args))]  # A copy, which the user may change.

    def _so_far(self, call: RawCall) -> Any:
        """Read the JSON that is still text: all the arguments, or a tagged object or array."""
        if isinstance(call.args, str):
            return _read_prefix(call.args) if call.args.lstrip()[:1] == "{" else {}
        if not isinstance(call.args, dict) or call.name not in self._tools:
            return call.args
        return {
            key: _read_prefix(value) or value
            if isinstance(value, Untyped) and not self._can_show(str(call.name), key, value)
            else value
            for key, value in call.args.items()
        }

    def _can_show(self, name: str, key: str, value: Any) -> bool:
        """Text that is still growing is not shown where it is going to become something else."""
        schema = self._tools[name].schema.properties.get(key)
        if not (schema and isinstance(value, str) and value.endswith(OPEN)):
            return True
        return any("enum" not in each.node and each.allows("string") for each in schema.branches)


def _read_prefix(text: str) -> Any:
    with suppress(Unreadable):
        return read_json(completed(text.removesuffix(OPEN)))[0]
    return {}


def _count(value: Any) -> int:
    if isinstance(value, dict | list):
        return sum(map(_count, value.values() if isinstance(value, dict) else value))
    return 1


def _grown(old: Any, new: Any) -> Any:
    """Return `old` with all that `new` adds to it. What `new` would change waits for the end."""
    if old == new:
        return old
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _grown(old.get(key, item), item) for key, item in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return [*map(_grown, old, new), *old[len(new) :], *new[len(old) :]]
    return new if isinstance(old, str) and isinstance(new, str) and new.startswith(old) else old
