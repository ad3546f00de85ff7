"""The prose and the reasoning that the scanner has let through."""

from collections.abc import Sequence
from typing import cast

from lenient_core.events import Event, Reasoning, Text
from lenient_core.syntax.lexing.cursor import Cursor, Steps, T, Tape

LOOK_BACK = 400  # how far back the prose before a marker is read
_LEAD_IN = 2000  # and the prose before a call


class Output:
    def __init__(self, in_reasoning: bool) -> None:
        self.text = Tape()
        self.reasoning = Tape()
        self.in_reasoning = in_reasoning
        self.tape = self.reasoning if in_reasoning else self.text
        self.waiting = ""  # white space or a fence's first line: shown only if prose follows
        self.after_markup = False
        self.held_from: int | None = None  # from here on, text waits for a candidate's verdict
        self.answer_from = 0  # text before this was reasoning that the template had opened
        self.quoted: list[int] = []  # where each quotation in the text starts, and where it ends
        self._unsent: list[str] = []
        self._events: list[Event] = []
        self._prose_start = 0

    def show(self, text: str) -> None:
        if text:
            text, self.waiting = self.waiting + text, ""
            self.tape.append(text)
            if self.held_from is None or self.in_reasoning:
                self._unsent.append(text)

    def show_quoted(self, text: str) -> None:
        self.quoted.append(self.text.size)
        self.show(text)
        self.quoted.append(self.text.size)

    def showing(self, cursor: Cursor, steps: Steps[T]) -> Steps[T]:
        """Run a reader that never steps back, and show what it consumes as it goes."""
        while True:
            shown = cursor.offset
            try:
                next(steps)
            except StopIteration as done:
                self.show(cursor.since(shown))
                return cast(T, done.value)
            self.show(cursor.since(shown))
            yield None

    def wait(self, text: str) -> None:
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

    def start_prose(self) -> None:
        self._prose_start = self.tape.size

    def hold(self) -> None:
        if self.held_from is None:
            self.held_from = self.text.size

    def settle(self, markup: Sequence[tuple[int, int]]) -> None:
        """Release the held text, leaving out the spans that have proved to be markup."""
        if self.held_from is None:
            return
        base, size, self.held_from = self.held_from, self.text.size, None
        held, position, kept = self.text.tail(size - base), 0, ""
        self.text.drop(len(held))
        self.after_markup |= bool(markup)
        for start, end in (*markup, (size, size)):
            prose = held[position : start - base]
            kept += prose if base or kept or not position else prose.lstrip()
            position = end - base
        if kept:
            self.text.append(kept)
            self._events = [*self.drain(), Text(kept)]

    def switch(self, *, to_reasoning: bool) -> None:
        if to_reasoning == self.in_reasoning:
            return
        self._events = self.drain()
        self.in_reasoning = to_reasoning
        self.tape = self.reasoning if to_reasoning else self.text
        self._prose_start = self.tape.size

    def prose(self, limit: int = _LEAD_IN) -> str:
        """Return the prose that came last, as far back as the last markup."""
        size = self.tape.size - self._prose_start
        return self.tape.tail(min(limit, size)) if size else ""

    def before(self) -> str:
        """Return the prose that runs up to this very point."""
        return "" if self.waiting.strip() else self.prose(LOOK_BACK)

    def in_prose(self) -> bool:
        return self.tape.size > self._prose_start and not self.waiting

    def answer(self) -> str:
        return self.text.tail(self.text.size - self.answer_from)

    def drain(self) -> list[Event]:
        events, self._events = self._events, []
        if self._unsent:
            text, self._unsent = "".join(self._unsent), []
            events.append(Reasoning(text) if self.in_reasoning else Text(text))
        return events
