"""LlamaIndex's messages, to and from the core's."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from llama_index.core.base.llms.types import (
    ChatMessage,
    ChatResponse,
    MessageRole,
    TextBlock,
    ThinkingBlock,
    ToolCallBlock,
)
from pydantic import BaseModel

from lenient_clients import wire
from lenient_core.api import KEY, Message, NativeCall, Outcome, carried

PREVIEW = "lenient_preview"
# LlamaIndex's names for the counts of tokens, and the core's.
USAGE = {
    "prompt_tokens": "input_tokens",
    "completion_tokens": "output_tokens",
    "total_tokens": "total_tokens",
}

_ROLES: dict[str, Literal["system", "assistant", "tool"]] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("assistant", "model", "chatbot"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_RAW_TEXT = ("message", "choices", "content", "candidates", "delta", "logprobs")
_READ = ("tool_calls", "function_call", "thinking", "thinking_delta")  # The outcome replaces these.


def calls_in(message: ChatMessage) -> list[NativeCall]:
    blocks = [block for block in message.blocks if isinstance(block, ToolCallBlock)]
    if blocks:
        return [NativeCall(b.tool_call_id, b.tool_name, b.tool_kwargs) for b in blocks]
    return wire.listed_calls(message.additional_kwargs.get("tool_calls"))


def text_of(message: ChatMessage) -> str:
    return "\n".join(block.text for block in message.blocks if isinstance(block, TextBlock))


def is_step(response: ChatResponse, text: str, delta: str) -> bool:
    """Whether a response is the step of a stream that has reached `text`, and holds no more."""
    fields = vars(response)  # This runs for every token, and pydantic's attributes are slow.
    message = vars(fields["message"])
    blocks = message["blocks"]
    alone = len(blocks) == 1 and not message["additional_kwargs"] and fields["delta"] == delta
    return bool(alone and type(blocks[0]) is TextBlock and blocks[0].text == text)


def fields_of(raw: Any) -> Mapping[str, Any]:
    """Return what a response's `raw` holds: the clients use both dicts and objects."""
    return raw if type(raw) is dict or isinstance(raw, Mapping) else getattr(raw, "__dict__", {})


def media_of(message: ChatMessage) -> list[Any]:
    return [
        b for b in message.blocks if not isinstance(b, TextBlock | ThinkingBlock | ToolCallBlock)
    ]


def to_core(message: ChatMessage) -> Message:
    extra = message.additional_kwargs
    # LlamaIndex's Ollama client gives calls no id, and uses the tool's name in its place.
    calls = [NativeCall(call.id or call.name, call.name, call.args) for call in calls_in(message)]
    thoughts = [block for block in message.blocks if isinstance(block, ThinkingBlock)]
    return Message(
        _ROLES.get(message.role.value, "user"),
        text_of(message),
        media_of(message),
        calls,
        call_id=extra.get("tool_call_id"),
        name=extra.get("name"),
        report=extra.get(KEY),
        source=_to_send(message),
        reasoning="".join(block.content or "" for block in thoughts),
        as_developer=message.role.value == "developer",
        extra=_signed(message),
    )


def _to_send(message: ChatMessage) -> ChatMessage | None:
    """Some clients send our key to the server, or send a call twice if it is listed twice."""
    extra = message.additional_kwargs
    if "tool_calls" in extra and not any(isinstance(b, ToolCallBlock) for b in message.blocks):
        return None  # Which client reads these depends on their shape.
    kept = wire.without(extra, KEY, "tool_calls")
    return message if kept == extra else message.model_copy(update={"additional_kwargs": kept})


def from_core(message: Message) -> ChatMessage:
    built: ChatMessage = message.source or _build(message)
    if not message.note:
        return built
    if len(built.blocks) == 1 and isinstance(built.blocks[0], TextBlock):
        blocks: list[Any] = [TextBlock(text=f"{built.blocks[0].text}\n\n{message.note}")]
    else:
        blocks = [*built.blocks, TextBlock(text=f"\n\n{message.note}")]
    return built.model_copy(update={"blocks": blocks})


def with_arguments_as_text(message: ChatMessage) -> ChatMessage:
    """OpenAI's API takes a call's arguments as JSON text. An older client sends a dict as it is."""
    blocks = [
        block.model_copy(update={"tool_kwargs": json.dumps(block.tool_kwargs)})
        if isinstance(block, ToolCallBlock) and isinstance(block.tool_kwargs, dict)
        else block
        for block in message.blocks
    ]
    return message if blocks == message.blocks else message.model_copy(update={"blocks": blocks})


def so_far(
    text: str, reasoning: str, *, delta: str = "", thinking: str | None = None, preview: Any = None
) -> ChatResponse:
    """Return a step of a stream. LlamaIndex's streams are cumulative."""
    message = ChatMessage(role=MessageRole.ASSISTANT, blocks=_prose_blocks(text, reasoning))
    raw = {PREVIEW: preview} if preview else None  # Agents hand on the `raw` alone.
    extra = {"thinking_delta": thinking, **(raw or {})}
    return ChatResponse(message=message, delta=delta, raw=raw, additional_kwargs=extra)


def to_response(outcome: Outcome, *, streamed: bool) -> ChatResponse:
    inner: ChatResponse | None = outcome.extra
    said = inner.message if inner else ChatMessage(blocks=[])
    blocks = [*_prose_blocks(outcome.text, outcome.reasoning, _signed(said)), *media_of(said)]
    kept = {KEY: state} if (state := carried(outcome.report)) else {}
    message = ChatMessage(
        role=MessageRole.ASSISTANT,
        blocks=[*blocks, *_call_blocks(outcome.calls)],
        # Memory counts these as tokens.
        additional_kwargs=wire.without(said.additional_kwargs, *_READ) | kept,
    )
    others = wire.without(inner.additional_kwargs, *_READ) if inner else {}  # such as citations
    usage = {key: outcome.usage[name] for key, name in USAGE.items() if name in outcome.usage}
    return ChatResponse(
        message=message,
        delta="" if streamed else None,
        raw=_raw(inner.raw if inner else None, outcome, usage),
        logprobs=inner.logprobs if inner and outcome.as_written else None,
        additional_kwargs={**others, **usage, KEY: outcome.report},
    )


def _raw(raw: Any, outcome: Outcome, usage: dict[str, int]) -> Any:
    """Agents drop a response's `additional_kwargs`, but hand on its `raw`."""
    ours = {KEY: outcome.report}
    if not outcome.as_written or outcome.report["attempts"] > 1:
        return _without_text(raw) | ours | ({"usage": usage} if usage else {})
    if isinstance(raw, BaseModel) and raw.model_config.get("extra") == "allow":
        return raw.model_copy(update=ours)
    return {**fields_of(raw), **ours}


def _build(message: Message) -> ChatMessage:
    prose = _prose_blocks(message.text, message.reasoning, message.extra)
    return ChatMessage(
        role=message.role,
        blocks=[*prose, *message.media, *_call_blocks(message.calls)],
        additional_kwargs={"tool_call_id": message.call_id} if message.role == "tool" else {},
    )


def _signed(message: ChatMessage) -> list[Any]:
    """A provider may have signed its thinking, and wants it back as it was."""
    return [block for block in message.blocks if getattr(block, "additional_information", None)]


def _prose_blocks(text: str, reasoning: str, signed: list[Any] | None = None) -> list[Any]:
    thoughts = signed or ([ThinkingBlock(content=reasoning)] if reasoning else [])
    return [*thoughts, TextBlock(text=text)]


def _call_blocks(calls: Any) -> list[ToolCallBlock]:
    return [ToolCallBlock(tool_call_id=c.id, tool_name=c.name, tool_kwargs=c.args) for c in calls]


def _without_text(raw: Any) -> dict[str, Any]:
    simple = (str, int, float, bool)
    return {k: v for k, v in fields_of(raw).items() if k not in _RAW_TEXT and isinstance(v, simple)}
