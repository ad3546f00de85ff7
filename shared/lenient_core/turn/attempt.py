"""One request under way: takes the pieces of its reply, and says what the user may see."""

from collections.abc import Callable, Sequence

from lenient_core.events import Discard, Event, Preview, Progress, Reasoning
from lenient_core.messages import Ending, Fragment, NativeCall
from lenient_core.reply.reading import Reading
from lenient_core.syntax.raw import MAX_CALLS
from lenient_core.turn.fragments import Fragments
from lenient_core.turn.task import Piece, Request


class Attempt:
    """The driver calls `feed` with each piece, in a `with` block that catches any error."""

    def __init__(
        self,
        request: Request,
        reading: Reading,
        notify: Callable[[Event], None],
        *,
        live: bool,
        streaming: bool,
    ) -> None:
        """`live` says that prose is shown as it comes.

        `streaming` says that the user reads a stream. For previews, a request may stream anyway.
        """
        self.request = request
        self.reading = reading
        self.error: Exception | None = None
        self.hung_up = False  # the rest of the reply is not worth its tokens
        self.ending = Ending()
        self.written: list[str] = []
        self.reasoning: list[str] = []  # what the server itself has set apart
        self._calls: list[NativeCall] = []
        self._fragments = Fragments()
        self.live = live
        self._notify = notify
        self._streaming = streaming
        # With native tools, a call may yet follow an invented result.
        self._may_hang_up = not request.native_tools

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self.error = error if isinstance(error, Exception) else None
        return self.error is not None

    @property
    def calls(self) -> list[NativeCall]:
        return [*self._calls, *self._fragments.calls()]

    def feed(self, piece: Piece) -> Sequence[Event | str]:
        """Return what the user may see now. Text that passes unchanged is returned as it came."""
        if isinstance(piece, str):
            self.written.append(piece)
            if self.live and self.reading.passes(piece):
                return (piece,)
            events = self.reading.feed(piece)
            is_useless = self.reading.over_limit or (self._may_hang_up and self.reading.stopped)
            self.hung_up = is_useless and self.request.streamed
            return events and self.visible(events)
        if isinstance(piece, Reasoning):
            self.reasoning.append(piece.text)
            return self.visible([piece])
        events = []
        if isinstance(piece, Ending):
            self.ending = piece
        elif isinstance(piece, Fragment):
            events = self.reading.preview_native(*self._fragments.add(piece), piece.args)
        else:
            self._calls.append(piece)
        is_endless = len(self._calls) + len(self._fragments) > MAX_CALLS or self.reading.over_limit
        if self.request.streamed and is_endless:
            self.hung_up = True
        return self.visible(events)

    def visible(self, events: Sequence[Event]) -> list[Event]:
        shown: list[Event] = []
        for event in events:
            if isinstance(event, (Progress, Preview, Discard)):
                self._notify(event)
                shown += [event] if self._streaming and not isinstance(event, Progress) else []
            elif self.live:
                shown.append(event)
        return shown
