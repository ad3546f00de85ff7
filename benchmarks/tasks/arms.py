"""The ways of running one model that are compared. All of them sample alike."""

import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import httpx
from langchain_core.language_models import BaseChatModel
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI

BARE, NO_GUARDS, DEFAULTS = "bare", "no-guards", "defaults"
_BUILT_IN: dict[str, dict[str, Any]] = {BARE: {}, NO_GUARDS: {"guards": ()}, DEFAULTS: {}}


@dataclass(frozen=True)
class Served:
    """A model on a server. A URL that ends in /v1 is OpenAI-compatible; any other is Ollama's."""

    model: str
    url: str
    max_tokens: int = 300
    context: int = 8192
    jobs: int = 1

    def client(self, transport: httpx.BaseTransport) -> BaseChatModel:
        alike: dict[str, Any] = {"model": self.model, "temperature": 0, "seed": 0}
        if self.url.rstrip("/").endswith("/v1"):
            return ChatOpenAI(
                base_url=self.url,
                api_key=os.environ.get("LENIENT_API_KEY", "none"),
                max_tokens=self.max_tokens,
                extra_body={"repeat_penalty": 1.0},
                max_retries=0,
                http_client=httpx.Client(transport=transport, timeout=None),
                **alike,
            )
        return ChatOllama(
            base_url=self.url,
            num_predict=self.max_tokens,
            num_ctx=self.context,
            repeat_penalty=1.0,
            sync_client_kwargs={"transport": transport},
            **alike,
        )


@dataclass(frozen=True)
class Arm:
    name: str
    options: dict[str, Any] = field(default_factory=dict)
    release: Path | None = None

    @classmethod
    def read(cls, text: str) -> Self:
        """Read a built-in name, NAME=FOLDER or NAME=JSON."""
        name, _, value = text.partition("=")
        if (name in _BUILT_IN) == bool(value):
            raise ValueError(
                f"{text!r} is no arm. Use one of {', '.join(_BUILT_IN)}, "
                "or another name with =FOLDER or =JSON."
            )
        if not value:
            return cls(name, _BUILT_IN[name])
        if value.startswith("{"):
            return cls(name, json.loads(value))
        if not Path(value, "langchain_lenient").is_dir():
            raise ValueError(f"{value} is not a checkout of this project.")
        return cls(name, release=Path(value).resolve())

    def load(self) -> None:
        """Make this process use the arm's release. Call it before the wrapper is imported."""
        if self.release:
            if "lenient_core" in sys.modules:
                raise RuntimeError("A release needs a process of its own.")
            sys.path[:0] = [str(self.release), str(self.release / "shared")]

    def around(self, client: BaseChatModel) -> BaseChatModel:
        if self.name == BARE:
            return client
        from langchain_lenient import ChatLenient  # Which one depends on `load`.

        return ChatLenient(client, **self.options)
