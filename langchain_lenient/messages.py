"""LangChain's messages, to and from the core's."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk
from langchain_core.utils.pydantic import is_basemodel_subclass

from langchain_lenient.blocks import CALL_BLOCKS, Blocks, blocks_of
from lenient_clients import wire
from lenient_core.api import KEY, Message, NativeCall, Outcome, Validator

REASONING = "reasoning_content"

_RAW_KEYS = {"tool_calls", "function_call", REASONING, "output_version"}
_FIRST_CALL_INDEX = 1000  # Calls and content blocks share one series of indexes.


@dataclass
class Extras:
    """The parts of the inner model's reply that the core has no use for."""

    blocks: Blocks = field(default_factory=Blocks)
    id: str | None = None
    additional_kwargs: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    info: dict[str, Any] = field(default_factory=dict)  # of the generation
    llm_output: dict[str, Any] | None = None
    others: list[Any] = field(default_factory=list)  # the further choices, with n > 1

    def add_parsed(self, response_format: Any, outcome: Outcome) -> None:
        """Given a class as its format, `ChatOpenAI` hands on the answer as an instance too."""
        if is_basemodel_subclass(response_format) and not outcome.calls:
            with suppress(ValueError):
                parsed = Validator(response_format).parse(json.loads(outcome.text))
                self.additional_kwargs["parsed"] = parsed


def split_content(content: str | list[Any], joint: str = "") -> tuple[str, list[Any]]:
    """Return the text, and the blocks that are neither text nor calls."""
    if isinstance(content, str):
        return content, []
    blocks = blocks_of(content)
    text = joint.join(block.get("text", "") for block in blocks if block.get("type") == "text")
    return text, [block for block in blocks if block.get("type") not in {"text", *CALL_BLOCKS}]


def to_core(message: BaseMessage) -> Message:
    text, media = split_content(message.content, "\n")
    if isinstance(message, ToolMessage):
        call_id, failed = message.tool_call_id, message.status == "error"
        return Message(
            "tool", text, media, (), call_id, message.name, source=message, failed=failed
        )
    if isinstance(message, AIMessage):
        calls = [NativeCall(call["id"], call["name"], call["args"]) for call in message.tool_calls]
        calls += [NativeCall(call["id"], "", None) for call in message.invalid_tool_calls]
        thoughts = [block.get("reasoning", "") for block in media if _is_reasoning(block)]
        return Message(
            "assistant",
            text,
            [block for block in media if not _is_reasoning(block)],
            calls,
            name=message.name,
            report=message.response_metadata.get(KEY),
            source=message,
            reasoning=message.additional_kwargs.get(REASONING) or "".join(thoughts),
        )
    said = getattr(message, "role", "system" if isinstance(message, SystemMessage) else "user")
    role: Literal["system", "assistant", "user"] = "user"
    if said in ("system", "developer", "assistant"):
        role = "assistant" if said == "assistant" else "system"
    as_developer = "developer" in (said, message.additional_kwargs.get("__openai_role__"))
    return Message(role, text, media, name=message.name, source=message, as_developer=as_developer)


def from_core(message: Message) -> BaseMessage:
    built: BaseMessage = message.source or _build(message)
    if not message.note:
        return built
    if isinstance(built.content, str):
        return built.model_copy(update={"content": f"{built.content}\n\n{message.note}"})
    note = {"type": "text", "text": message.note}
    return built.model_copy(update={"content": [*built.content, note]})


def to_generation(outcome: Outcome, extras: Extras) -> ChatGeneration:
    fields = _common_fields(outcome, extras)
    if outcome.reasoning:
        fields["additional_kwargs"][REASONING] = outcome.reasoning
    message = AIMessage(
        content=extras.blocks.rest(outcome.text, outcome),
        tool_calls=[{"id": c.id, "name": c.name, "args": c.args} for c in outcome.calls],
        invalid_tool_calls=_invalid_calls(outcome),
        **fields,
    )
    return ChatGeneration(message=message, generation_info=_true_of(outcome, extras.info) or None)


def to_chunk(text: str, extras: Extras) -> AIMessageChunk:
    content = extras.blocks.up_to(text)
    provider = isinstance(content, list) and extras.metadata.get("model_provider")
    metadata = {"model_provider": provider} if provider else {}  # It tells how to read the blocks.
    return AIMessageChunk(content=content, response_metadata=metadata)


def to_last_chunk(outcome: Outcome, extras: Extras) -> ChatGenerationChunk:
    """Return all that a stream has not carried yet: the calls, the report and the usage."""
    calls: list[Any] = [
        {"id": call.id, "name": call.name, "args": json.dumps(call.args)} for call in outcome.calls
    ]
    calls += [{k: call[k] for k in ("id", "name", "args")} for call in _invalid_calls(outcome)]
    message = AIMessageChunk(
        content=extras.blocks.rest("", outcome),
        tool_call_chunks=[c | {"index": i} for i, c in enumerate(calls, _FIRST_CALL_INDEX)],
        chunk_position="last",
        **_common_fields(outcome, extras),
    )
    return ChatGenerationChunk(
        message=message, generation_info=_true_of(outcome, extras.info) or None
    )


def _is_reasoning(block: dict[str, Any]) -> bool:
    return block.get("type") == "reasoning"


def _build(message: Message) -> BaseMessage:
    text = [{"type": "text", "text": message.text}] if message.text else []
    if message.role == "assistant":
        return AIMessage(
            [*message.media, *text] if message.media else message.text,
            tool_calls=[{"id": c.id, "name": c.name, "args": c.args} for c in message.calls],
            additional_kwargs={REASONING: message.reasoning} if message.reasoning else {},
            name=message.name,
        )
    content = [*text, *message.media] if message.media else message.text
    if message.role == "tool":
        status: Any = "error" if message.failed else "success"
        return ToolMessage(content, tool_call_id=message.call_id, name=message.name, status=status)
    return (SystemMessage if message.role == "system" else HumanMessage)(content, name=message.name)


def _common_fields(outcome: Outcome, extras: Extras) -> dict[str, Any]:
    metadata = _true_of(outcome, extras.metadata) | {KEY: outcome.report}
    if "model_name" not in extras.info:
        metadata.setdefault("model_name", outcome.report["model"])
    return {
        "id": extras.id,
        "additional_kwargs": _true_of(outcome, extras.additional_kwargs),
        "response_metadata": metadata,
        "usage_metadata": outcome.usage or None,
    }


def _true_of(outcome: Outcome, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return what the server said of its reply, as far as that holds for the outcome."""
    kept = wire.without(fields, *_RAW_KEYS)
    if outcome.as_written:
        return kept
    for key, called in (("finish_reason", "tool_calls"), ("normalized_finish_reason", "tool_call")):
        if kept.get(key) in ("stop", called):
            kept[key] = called if outcome.calls else "stop"
    return kept | {"logprobs": None} if "logprobs" in kept else kept  # They spell out the raw text.


def _invalid_calls(outcome: Outcome) -> list[dict[str, Any]]:
    # LangChain revives an invalid call whose arguments parse, so they start with plain words.
    return [
        {"id": c.id, "name": c.name, "args": f"not run: {c.arguments}", "error": c.error}
        for c in outcome.invalid
    ]
