"""Scripted models that answer at once, so that only the framework and the wrapper cost anything."""

import json
from collections.abc import Iterator
from typing import Any

import httpx
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from llama_index.core.llms import CompletionResponse, CustomLLM, LLMMetadata
from llama_index.core.llms.callbacks import llm_completion_callback


class InstantChat(BaseChatModel):
    chunks: list[str]

    @property
    def _llm_type(self) -> str:
        return "instant"

    def _generate(self, *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=AIMessage("".join(self.chunks)))])

    def _stream(self, *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        for chunk in self.chunks:
            yield ChatGenerationChunk(message=AIMessageChunk(chunk))


class InstantLLM(CustomLLM):
    """Completion only, with no tool support."""

    chunks: list[str]

    @property
    def metadata(self) -> LLMMetadata:
        return LLMMetadata(model_name="instant")

    @llm_completion_callback()
    def complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponse:
        return CompletionResponse(text="".join(self.chunks))

    @llm_completion_callback()
    def stream_complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> Any:
        def responses() -> Iterator[CompletionResponse]:
            text = ""
            for chunk in self.chunks:
                text += chunk
                yield CompletionResponse(text=text, delta=chunk)

        return responses()


def instant_ollama(chunks: list[str]) -> httpx.MockTransport:
    """Return a transport that streams `chunks` to a real Ollama client, with no socket."""
    parts = [{"message": {"role": "assistant", "content": chunk}} for chunk in [*chunks, ""]]
    parts[-1] |= {"done": True, "done_reason": "stop"}
    body = "\n".join(map(json.dumps, parts))
    return httpx.MockTransport(lambda request: httpx.Response(200, text=body))
