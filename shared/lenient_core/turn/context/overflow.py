"""Deals with a request that may not fit the context: makes room, spends less, and shortens.

It also says what it has done, in the report and in one warning.
"""

import warnings
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any

from lenient_core.models import protocols
from lenient_core.models.capabilities import Capabilities, Patch
from lenient_core.models.protocols import Client
from lenient_core.models.servers import Cause
from lenient_core.tools.catalog import tools_of
from lenient_core.turn.context.estimate import tokens_in, tokens_of
from lenient_core.turn.context.room import room_of
from lenient_core.turn.context.shortening import Shortener
from lenient_core.turn.judgement import Judgement
from lenient_core.turn.probe_round import ProbeRound
from lenient_core.turn.requests import Composer
from lenient_core.turn.state import State
from lenient_core.turn.task import Request

_REPLY_TOKENS = 1024
_LONGEST_REPLY = 8192  # A higher limit is only a way of saying that there is none.
_ADVICE = "give the model a larger context, or raise max_context if that is what limits it"
_DONE = {
    "made_room": "Its context was raised to {size} tokens, which takes more memory.",
    "spilled": "The model no longer fits the GPU, and will be slower. Lower max_context.",
    "left_out_hint": "The hint was left out.",
    "listed_signatures": "The tools were listed as signatures.",
    "left_out_reasoning": "Earlier reasoning was left out.",
    "left_out_results": "The oldest tool results were left out.",
    "cut_a_result": "The middle of a tool result was left out.",
}
_LOSSLESS = {"made_room", "spilled"}


class Overflow:
    """One turn's requests to one model."""

    def __init__(self, compose: Callable[[State], Composer], *, fallback: bool) -> None:
        self.entry: dict[str, Any] = {}  # for the report
        self._compose = compose
        self._fallback = fallback
        self._done: dict[str, None] = {}
        self._estimate = 0  # of the request as it is sent
        self._warned = False

    def fit(self, state: State) -> Generator[ProbeRound, None, tuple[Composer, int | None]]:
        """Return what composes a request that fits, if one can; and the size to ask for."""
        composer, can = self._compose(state), state.can
        if not (can.context_size or can.most_tokens or can.trims_silently):
            return composer, None
        self._estimate = tokens = _tokens(composer)
        if can.size_is_default and state.options.overflow != "warn":
            yield from self._make_room(tokens, state.options.max_context, can)
        size = (ours := _our_size(state)) or _size(can)
        is_certain = ours or not can.size_is_default or room_of(can.client).default
        if may_shorten(state) and (
            budget := _budget(composer, tokens, size if is_certain else None)
        ):
            composer = self._shortened(composer, budget)
        overflows = bool(size and self._estimate > size)
        if overflows or self._done.keys() - _LOSSLESS:
            self._note(tokens, size)
        self._warn(can, size, overflows=overflows)
        self._check_tools(composer, size or _assumed_size(can))
        return composer, ours

    def after(self, judged: Judgement, state: State) -> None:
        """A server that trims without a word gives itself away by the tokens that it counts."""
        can, usage, ours = state.can, judged.transcript.ending.usage, judged.request.context_size
        if gives_up(judged.request, judged.cause, can.client):
            self._done.pop("made_room", None)
        known = ours or _size(can)
        size, read = known or _assumed_size(can), usage.get("input_tokens") or 0
        far_fewer = size and self._estimate > size / 2 and read < self._estimate / 2
        if can.trims_silently and size and read and (far_fewer or size - 1 <= read <= size):
            self._note(max(self._estimate, read), known, source="token count")
            self._warn(can, known, overflows=True)

    def _make_room(
        self, tokens: int, most: int, can: Capabilities
    ) -> Generator[ProbeRound, None, None]:
        room = room_of(can.client)
        before = room.size
        if can.client.protocol is not protocols.OLLAMA:
            most = 0  # No size can be sent, so only the default is learnt.
        yield from room.make(tokens, _reply(can), most, can, fallback=self._fallback)
        if most and room.size and room.size != before:
            self._note(
                tokens, before or room.default, "made_room", *["spilled"] * room.has_just_spilled
            )
            room.has_just_spilled = False

    def _shortened(self, composer: Composer, budget: int) -> Composer:
        state = composer.state
        composer = self._cheaper(composer, {"hints": False}, "left_out_hint", 1)
        words = sum(tokens_of(m) for m in state.messages if m.role in ("system", "user"))
        # Prompt mode is a last resort for a model with native tools, so the gain must be large.
        tools = _fixed_tokens(composer)
        if tools > budget / 2 and tools + words > budget * 0.75 and not state.can.stays_native:
            patch = {"shows_tools": False, "signatures": True}
            composer = self._cheaper(composer, patch, "listed_signatures", 0.75)
        if _added_tokens(composer) > budget / 2:
            composer = self._compose(
                replace(composer.state, can=composer.can.patched({"replays": False}))
            )
        fixed, added = _fixed_tokens(composer), _added_tokens(composer)
        shortener = Shortener(state.messages, budget - fixed, state.can.family.wording)
        shortener.shorten(added)
        self._done |= shortener.done
        self._estimate = fixed + added + shortener.tokens
        gone = sum(m.role == "tool" for m in state.messages[: shortener.last_left_out + 1])
        conversation = replace(state.conversation, left_out=gone)
        shown = replace(composer.state, messages=shortener.messages, conversation=conversation)
        return self._compose(shown)

    def _cheaper(self, composer: Composer, patch: Patch, name: str, share: float) -> Composer:
        other = self._compose(replace(composer.state, can=composer.can.patched(patch)))
        if _fixed_tokens(other) >= share * _fixed_tokens(composer):
            return composer
        self._done[name] = None
        return other

    def _note(self, tokens: int, size: int | None, *done: str, source: str = "estimate") -> None:
        self._done |= dict.fromkeys(done)
        first = self.entry.get("overflow", {})  # Its figures stand.
        figures = {"tokens": tokens, "context_size": size, "source": source}
        self.entry = {"overflow": figures | first | {"done": [*self._done]}}

    def _warn(self, can: Capabilities, size: int | None, *, overflows: bool) -> None:
        """The text holds no count, so that Python shows it once and not on every turn."""
        if self._warned or not (self._done or overflows):
            return
        self._warned, before = True, self.entry["overflow"]["context_size"]
        said = [f"The conversation overflows {can.client.model}'s context"]
        said[0] += f" of {before}." if before else "."
        said += [_DONE[name].format(size=size) for name in self._done]
        if overflows and not can.client.refuses_overflow:
            said.append("The server may drop its oldest messages without a word.")
        if overflows or self._done.keys() - _LOSSLESS:
            said.append(f"To keep all of it, {_ADVICE}.")
        warnings.warn(" ".join(said), stacklevel=3)

    def _check_tools(self, composer: Composer, size: int | None) -> None:
        if size and not self._warned and (tokens := tokens_in(composer.instructions)) > 0.75 * size:
            self._warned = True
            warnings.warn(
                f"The tools alone take about {tokens} tokens of {composer.can.client.model}'s "
                f"context of {size}, and a server may drop what does not fit without a word. "
                f"Bind fewer tools, or {_ADVICE}.",
                stacklevel=3,
            )


def may_shorten(state: State) -> bool:
    """By default only where the server would drop messages itself. Agents compact on an error."""
    overflow = state.options.overflow
    is_silent = state.can.trims_silently and not state.can.client.refuses_overflow
    return overflow == "shorten" or (overflow == "auto" and is_silent)


def gives_up(request: Request, cause: Cause | None, client: Client) -> bool:
    """Go back from a size of ours, if it has crashed the request."""
    if request.context_size and cause is Cause.CRASH:
        room_of(client).give_up(request.context_size)
    return bool(request.context_size and cause is Cause.CRASH)


def _budget(composer: Composer, tokens: int, size: int | None) -> int | None:
    """Return what the prompt is to be cut to, if it must be. A reply seldom reaches its limit."""
    can, limits = composer.can, []
    if size and tokens > size - min(_reply(can), _REPLY_TOKENS, size // 2):
        limits.append(size - min(_reply(can), size // 2))
    if can.most_tokens:
        limits.append(can.most_tokens + _fixed_tokens(composer))
    return min(limits, default=None)


def _our_size(state: State) -> int | None:
    """With no probe yet, another wrapper's has told that the Modelfile sets no size."""
    can, options = state.can, state.options
    is_open = can.size_is_default or (can.trims_silently and not can.context_size)
    is_wanted = options.max_context and options.overflow != "warn"
    can_send = can.client.protocol is protocols.OLLAMA
    return room_of(can.client).size if is_open and is_wanted and can_send else None


def _size(can: Capabilities) -> int | None:
    """The size of the context, if the request names none of ours."""
    return (room_of(can.client).default if can.size_is_default else None) or can.context_size


def _assumed_size(can: Capabilities) -> int | None:
    return can.server.default_context if can.trims_silently else None


def _reply(can: Capabilities) -> int:
    return min(can.client.reply_tokens or _REPLY_TOKENS, _LONGEST_REPLY)


def _tokens(composer: Composer) -> int:
    history = sum(map(tokens_of, composer.state.messages))
    return _fixed_tokens(composer) + _added_tokens(composer) + history


def _fixed_tokens(composer: Composer) -> int:
    """The tools and our instructions, which are the same on every turn."""
    tools = tools_of(composer.task.catalog)
    return tokens_in(
        "".join([composer.instructions, *(tools[n].as_json for n in composer.offered)])
    )


def _added_tokens(composer: Composer) -> int:
    return tokens_in(composer.note) + sum(map(tokens_of, composer.said))
