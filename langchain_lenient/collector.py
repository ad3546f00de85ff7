"""Turns the wrapped model's chunks, or its whole message, into the core's pieces."""

from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_usage
from langchain_core.outputs import ChatGeneration

from langchain_lenient import compat
from langchain_lenient.blocks import Blocks, blocks_of
from langchain_lenient.messages import REASONING, Extras, split_content
from langchain_lenient.tap import RawReply
from lenient_clients import wire
from lenient_core.api import Ending, Fragment, NativeCall, Piece, Reasoning

_FINISH_KEYS = ("finish_reason", "done_reason", "stop_reason", "stopReason", "status")
_IN_PLACE_OF_TEXT = {"refusal", "audio", "image"}
_BLOCKS_A_REQUEST = 10_000


class Collector:
    def __init__(self, earlier_requests: int = 0) -> None:
        self.raw = RawReply()
        self.extras = Extras(Blocks(earlier_requests * _BLOCKS_A_REQUEST))
        self.latest: ChatGeneration | None = None  # if it is fit to be passed on as it is
        self._usage: Any = None

    def add(self, generation: ChatGeneration) -> tuple[Piece, ...]:
        """Most chunks hold text and nothing else, and take a short way."""
        outer = vars(generation)  # This runs for every token; pydantic's attributes are slow.
        message, raw = outer["message"], self.raw
        fields = vars(message)
        text, metadata = fields["content"], fields["response_metadata"]
        if outer["generation_info"] or raw.calls or raw.reasoning or not _is_text(message, fields):
            return self._take_apart(generation)
        if fields["id"]:
            message.id = None
        if metadata:
            metadata.clear()
        self.latest = None if self.extras.blocks.are_in_use or not text else generation
        return (text,)

    def ending(self) -> Ending:
        extras = self.extras
        if refusal := "".join(self.raw.refusal):
            extras.additional_kwargs["refusal"] = refusal
        kinds = {block.get("type") for block in extras.blocks.waiting}
        settled = (
            any(map(extras.additional_kwargs.get, _IN_PLACE_OF_TEXT)) or kinds & _IN_PLACE_OF_TEXT
        )
        return Ending(
            finish_reason(extras.info | extras.metadata), self._usage or {}, extras, bool(settled)
        )

    def _take_apart(self, generation: ChatGeneration) -> tuple[Piece, ...]:
        message = generation.message
        self.latest = None
        text, extras = split_content(message.content)[0], self.extras
        if isinstance(message.content, list):
            extras.blocks.add(blocks_of(message.content))
        if str(message.id).startswith("msg_"):  # `output_version="v0"` keeps an item's id here.
            extras.id = message.id
        info = dict(generation.generation_info or {})
        if "logprobs" in info:  # Each chunk of a stream has its own.
            earlier = {"logprobs": extras.info.get("logprobs")}
            info |= compat.merge_dicts(earlier, {"logprobs": info["logprobs"]})
        extras.info |= info
        extras.metadata |= message.response_metadata
        others = wire.without(message.additional_kwargs, REASONING, "tool_calls")
        extras.additional_kwargs = compat.merge_dicts(extras.additional_kwargs, others)
        if usage := getattr(message, "usage_metadata", None):
            self._usage = add_usage(self._usage, usage)
        reasoning = "".join(self.raw.reasoning) or message.additional_kwargs.get(REASONING)
        self.raw.reasoning.clear()
        calls, self.raw.calls = self.raw.calls or _calls_in(message), []
        return (*([Reasoning(reasoning)] if reasoning else []), text, *calls)


def finish_reason(metadata: dict[str, Any]) -> Any:
    stopped_by = wire.part(metadata.get("incomplete_details"), "reason")  # in the Responses API
    return stopped_by or next(filter(None, map(metadata.get, _FINISH_KEYS)), None)


def _is_text(message: BaseMessage, fields: dict[str, Any]) -> bool:
    metadata = fields["response_metadata"]
    return not (
        type(message) is not AIMessageChunk
        or type(fields["content"]) is not str
        or fields["tool_call_chunks"]
        or fields["additional_kwargs"]
        or fields["usage_metadata"]
        or fields["chunk_position"]
        or (metadata and (len(metadata) > 1 or "model_provider" not in metadata))
    )


def _calls_in(message: BaseMessage) -> list[Any]:
    if isinstance(message, AIMessageChunk):
        # A chunk's own `tool_calls` are completed by guesswork, so only its raw text counts.
        chunks = message.tool_call_chunks
        return [Fragment(c["index"], c["id"], c["name"], c["args"] or "") for c in chunks]
    if isinstance(message, AIMessage):
        calls: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
        return [NativeCall(call["id"], call["name"] or "", call["args"]) for call in calls]
    return []
