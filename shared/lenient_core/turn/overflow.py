"""Notices a conversation that does not fit the model's context. It is never trimmed here."""

import warnings
from collections.abc import Mapping
from typing import Any

from lenient_core.models.capabilities import Capabilities
from lenient_core.tools.catalog import Catalog, tools_of
from lenient_core.turn.task import Request

_ADVICE = "raise the context size (num_ctx or context_window)."
_DIGITS = b"0123456789"


class Overflow:
    def __init__(self, catalog: Catalog) -> None:
        self.entry: dict[str, Any] = {}  # for the report
        self._catalog = catalog
        self._estimate = 0
        self._warned = False

    def before(self, request: Request, instructions: str, can: Capabilities) -> None:
        size = _size(can)
        if not size:
            return
        tools = [tools_of(self._catalog)[name] for name in request.tools or ()]
        texts = [text for message in request.messages for text in (message.text, message.note)]
        texts += [repr(call.args) for message in request.messages for call in message.calls]
        texts += [tool.as_json for tool in tools]
        self._estimate = _tokens("".join(texts))
        if can.context_size and self._estimate > size:
            self._note(can, self._estimate, size, "estimate")
        elif (tokens := _tokens(instructions)) > 0.75 * size:
            self._warned = True
            warnings.warn(
                f"The tools alone take about {tokens} tokens of {can.client.model}'s context "
                f"of {size}, and a server may drop what does not fit without a word. "
                f"Bind fewer tools, or {_ADVICE}",
                stacklevel=2,
            )

    def after(self, usage: Mapping[str, Any], can: Capabilities) -> None:
        """A server that trims without a word gives itself away by the tokens that it counts."""
        size = _size(can)
        read = usage.get("input_tokens") or usage.get("prompt_tokens")
        if not (can.server.trims_silently and size and read):
            return
        far_fewer = self._estimate > size / 2 and read < self._estimate / 2
        if far_fewer or size - 1 <= read <= size:
            self._note(can, max(self._estimate, read), can.context_size, "token count")

    def _note(self, can: Capabilities, tokens: int, size: int | None, source: str) -> None:
        found = {"tokens": tokens, "context_size": size, "source": source}
        self.entry = self.entry or {"overflow": found}
        if self._warned:
            return
        self._warned = True
        warnings.warn(
            f"The conversation takes about {tokens} tokens, and overflows "
            f"{can.client.model}'s context{f' of {size}' if size else ''}. The server may drop "
            f"its oldest messages without a word. Shorten it, or {_ADVICE}",
            stacklevel=3,
        )


def _size(can: Capabilities) -> int | None:
    return can.context_size or (None if can.remote else can.server.default_context)


def _tokens(text: str) -> int:
    """Most tokenisers give each digit a token, and take about four bytes of anything else."""
    data = text.encode(errors="replace")
    others = len(data.translate(None, _DIGITS))
    return len(data) - others + others // 4
