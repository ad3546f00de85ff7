"""The prose and the reasoning that the scanner has let through."""

import re

from lenient_core.events import Event, Reasoning, Suspect, Text
from lenient_core.parsing.cursor import Cursor, Steps, Tape
from lenient_core.parsing.quotation import LEAD
from lenient_core.parsing.raw import Tools

_MARKER_LIKE = re.compile(
    r"""<+[|｜]?[^\W\d][^<>\n]*>|\[+[A-Z_]{3,}|\{\s*["']\w+["']\s*:|\w+ ?[:.]"""
)
_WORD = re.compile(r"\w[\w.-]*\w|\w")
_SUSPECT_WINDOW, _MOST_NOTED = 120, 512


class Output:
    def __init__(self, in_reasoning: bool) -> None:
        self.text = Tape()
        self.reasoning = Tape()
        self.in_reasoning = in_reasoning
        self.tape = self.reasoning if in_reasoning else self.text
        self.waiting = ""  # white space or a fence's first line: shown only if prose follows
        self.after_markup = False
        self._unsent: list[str] = []
        self._events: list[Event] = []
        self._lead_start = 0
        self._reasoning_end = 0
        self._unknown_markers: list[int] = []

    def show(self, text: str) -> None:
        if text:
            text, self.waiting = self.waiting + text, ""
            self.tape.append(text)
            self._unsent.append(text)

    def showing(self, cursor: Cursor, steps: Steps[object]) -> Steps[None]:
        """Run a reader, and show what it consumes as it goes."""
        shown = cursor.offset
        for _ in steps:
            self.show(cursor.since(shown))
            shown = cursor.offset
            yield None
        self.show(cursor.since(shown))

    def hold(self, text: str) -> None:
        if self.tape.size or self.waiting or not self.after_markup or text.strip():
            self.waiting += text

    def release(self) -> None:
        waiting, self.waiting = self.waiting, ""
        if waiting.strip() or not self.after_markup:
            self.show(waiting)

    def hide(self) -> None:
        """Note that markup stood here. What was waiting belongs to it."""
        self.waiting = ""
        self.after_markup = True
        self._lead_start = self.tape.size

    def switch(self, *, to_reasoning: bool) -> None:
        self._events = self.drain()
        self.in_reasoning = to_reasoning
        self.tape = self.reasoning if to_reasoning else self.text
        self._lead_start = self.tape.size

    def end_unopened_reasoning(self) -> None:
        self._reasoning_end = self.text.size

    def text_after_reasoning(self) -> str:
        return self.text.tail(self.text.size - self._reasoning_end)

    def lead(self) -> str:
        """Return the prose just before this point, as far back as the last markup."""
        if self.waiting.strip() or self.tape.size == self._lead_start:
            return ""
        return self.tape.tail(min(LEAD, self.tape.size - self._lead_start))

    def in_prose(self) -> bool:
        return self.tape.size > self._lead_start and not self.waiting

    def has_text(self) -> bool:
        return self.text.size > 0

    def drain(self) -> list[Event]:
        events, self._events = self._events, []
        if self._unsent:
            text, self._unsent = "".join(self._unsent), []
            events.append(Reasoning(text) if self.in_reasoning else Text(text))
        return events

    def note_unknown_marker(self) -> None:
        if not self.in_reasoning and len(self._unknown_markers) < _MOST_NOTED:
            self._unknown_markers.append(self.text.size + len(self.waiting))

    def unknown_formats(self, tools: Tools) -> list[Suspect]:
        """Return the marker-like text that matched no dialect, yet names a bound tool."""
        suspects, covered = [], 0
        text = str(self.text) if self._unknown_markers else ""
        for start in self._unknown_markers:
            window = text[start : start + _SUSPECT_WINDOW]
            if start >= covered and _MARKER_LIKE.match(window):
                for name in filter(tools.__contains__, _WORD.findall(window)):
                    suspects.append(Suspect(name, window, "unknown_format"))
                    covered = start + _SUSPECT_WINDOW
                    break
        return suspects
