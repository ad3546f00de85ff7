"""Hands on a reply's content blocks whole and in order, with the text and the calls that stand.

Providers want their blocks back as they gave them: OpenAI's Responses API refuses a reasoning item
without the item that followed it, and Anthropic checks the signature of a thought.
"""

import json
from collections.abc import Sequence
from typing import Any

from langchain_lenient import compat
from lenient_core.api import Outcome

Block = dict[str, Any]

CALL_BLOCKS = {
    *("tool_call", "tool_call_chunk", "invalid_tool_call"),
    *("tool_use", "function_call", "input_json_delta"),
}


def blocks_of(content: Sequence[Any]) -> list[Block]:
    return [{"type": "text", "text": b} if isinstance(b, str) else b for b in content]


class Blocks:
    """Holds each block until the text before it has been shown."""

    def __init__(self, first_index: int = 0) -> None:
        self.waiting: list[Block] = []
        self._first_index = first_index  # A stream merges blocks that have the same index.
        self._text: Block | None = None  # the shape of the latest block of text

    @property
    def are_in_use(self) -> bool:
        return bool(self.waiting or self._text)

    def add(self, blocks: list[Block]) -> None:
        moved = [
            b | {"index": b["index"] + self._first_index} if type(b.get("index")) is int else b
            for b in blocks
        ]
        self.waiting = compat.merge_lists(self.waiting, moved) or []

    def up_to(self, text: str) -> str | list[Any]:
        """Return the content that shows `text`. Calls wait for the end of the turn."""
        calls = [block for block in self.waiting if block.get("type") in CALL_BLOCKS]
        self.waiting = [block for block in self.waiting if block.get("type") not in CALL_BLOCKS]
        content = self._take(text, to_the_end=False)
        self.waiting += calls
        return content

    def rest(self, text: str, outcome: Outcome) -> str | list[Any]:
        kept = [each for block in self.waiting if (each := _as_it_runs(block, outcome))]
        if len(kept) < len(self.waiting) and kept and kept[-1].get("type") == "reasoning":
            kept.pop()  # It led to a call that does not run.
        self.waiting = kept
        return self._take(text, to_the_end=True)

    def _take(self, text: str, *, to_the_end: bool) -> str | list[Any]:
        """Deal the text out to the blocks that it came in. If it is unchanged, so are they."""
        if not self.are_in_use:
            return text
        taken: list[Block] = []
        while self.waiting and (text or to_the_end):
            block = self.waiting.pop(0)
            if block.get("type") == "text":
                self._text = {key: block[key] for key in ("type", "index") if key in block}
                written = block.get("text", "")
                if len(text) < len(written) and not to_the_end:
                    self.waiting.insert(0, self._text | {"text": written[len(text) :]})
                block, text = block | {"text": text[: len(written)]}, text[len(written) :]
                if not block["text"] and block.keys() <= {"type", "index", "text"}:
                    continue
            taken.append(block)
        return [*taken, (self._text or {"type": "text"}) | {"text": text}] if text else taken


def _as_it_runs(block: Block, outcome: Outcome) -> Block | None:
    """Only the Responses API needs a call's block, for its id. Clients rebuild the others."""
    if block.get("type") not in CALL_BLOCKS:
        return block
    call = next((each for each in outcome.calls if each.id == block.get("call_id")), None)
    if call is None or not call.repairs:
        return block if call else None
    return block | {"name": call.name, "arguments": json.dumps(call.args, ensure_ascii=False)}
