"""Shortens a conversation: first its old reasoning, then its old results, last the latest ones.

It goes through the conversation as that grew, and cuts where a request would have overflowed. So
every turn makes the same cuts as the one before, with nothing remembered, and since each cut is
deep, the server's cache holds until the next.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from lenient_core.messages import Message
from lenient_core.prompt.templates import tool_loop
from lenient_core.prompt.wording import Wording
from lenient_core.turn.context.estimate import tokens_in, tokens_of

_KEPT_SHARE = 1 / 3  # of the room for results, after a cut
_LEAST = 128  # tokens, below which a result is not worth cutting down


class Shortener:
    def __init__(self, messages: Sequence[Message], budget: int, wording: Wording) -> None:
        self.messages = list(messages)
        self.last_left_out = -1  # the position of the last result that has been left out
        self.done: dict[str, None] = {}  # in order, for the report
        self._budget, self._wording = budget, wording
        self._left_out = wording.result_left_out.format()
        self._stub = tokens_of(Message("tool", self._left_out))
        self._sizes = [*map(tokens_of, messages)]
        self._total = self._in_results = 0
        self._results: deque[int] = deque()  # the positions of those that the model has read
        self._thoughts: list[int] = []

    @property
    def tokens(self) -> int:
        return sum(map(tokens_of, self.messages))

    def shorten(self, reserved: int) -> None:
        """`reserved` tokens are for what only this request adds, such as a correction."""
        start = self._start()
        latest: list[int] = []  # the results that the model has yet to read
        for position, message in enumerate(self.messages):
            if position < start and message.role != "system":
                continue
            if message.role == "assistant":
                self._fit(latest, self._budget)
                self._results += latest
                self._thoughts.append(position)
                latest = []
            self._total += self._sizes[position]
            if message.role == "tool" and self._sizes[position] > self._stub:
                self._in_results += self._sizes[position] - self._stub
                latest.append(position)
        self._fit(latest, self._budget - reserved)

    def _start(self) -> int:
        """If the words alone overflow, earlier exchanges are lost anyway. The last one is not."""
        fixed = sum(
            min(size, self._stub) if m.role == "tool" else size - tokens_in(m.reasoning)
            for m, size in zip(self.messages, self._sizes, strict=True)
        )
        is_lost = fixed + _LEAST > self._budget
        return len(self.messages) - len(tool_loop(self.messages)) - 1 if is_lost else 0

    def _fit(self, latest: list[int], budget: int) -> None:
        if self._total > budget:
            self._drop_reasoning()
        if self._total > budget:
            room = budget - (self._total - self._in_results)
            while self._results and self._in_results > room * _KEPT_SHARE:
                self._leave_out(self._results.popleft())
        large = [position for position in latest if self._sizes[position] > _LEAST]
        # Of a batch too large for each to keep a part worth reading, the first ones go.
        while large[1:] and _LEAST <= self._room_for(large, budget) < _LEAST * len(large):
            self._leave_out(position := large.pop(0))
            latest.remove(position)
        if self._total > budget:
            self._cut_middles(large, self._room_for(large, budget))

    def _room_for(self, results: Sequence[int], budget: int) -> int:
        return budget - self._total + sum(self._sizes[position] for position in results)

    def _leave_out(self, position: int) -> None:
        self._change(position, "left_out_results", text=self._left_out, media=())
        self.last_left_out = position

    def _drop_reasoning(self) -> None:
        *earlier, last = self._thoughts or [0]
        for position in earlier:
            if self.messages[position].reasoning:
                self._change(position, "left_out_reasoning", reasoning="")
        self._thoughts = [last] if self._thoughts else []

    def _cut_middles(self, latest: Sequence[int], room: int) -> None:
        """The small results of a batch stay whole, and the large ones share what is left."""
        for done, position in enumerate(sorted(latest, key=self._sizes.__getitem__)):
            text, share = self.messages[position].text, room // (len(latest) - done)
            if self._sizes[position] > share >= _LEAST:
                spare = share - 2 * self._stub - (self._sizes[position] - tokens_in(text))
                half = max(len(text) * spare // (2 * tokens_in(text) or 1), 0)
                gap = self._wording.middle_left_out.format(count=len(text) - 2 * half)
                if 0 < half < len(text) // 2:
                    self._change(position, "cut_a_result", text=text[:half] + gap + text[-half:])
            room -= self._sizes[position]

    def _change(self, position: int, step: str, **fields: object) -> None:
        message = replace(self.messages[position], source=None, **fields)  # type: ignore[arg-type]
        saved = self._sizes[position] - tokens_of(message)
        self.messages[position] = message
        self._sizes[position] -= saved
        self._total -= saved
        self._in_results -= saved * (message.role == "tool")
        self.done[step] = None
