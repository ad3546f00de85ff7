"""The ways of running one model that are compared. All of them sample alike."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import httpx
from langchain_core.language_models import BaseChatModel
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI

from benchmarks.tasks.relay import through_proxy
from langchain_lenient import ChatLenient

BARE, NO_GUARDS, DEFAULTS = "bare", "no-guards", "defaults"
_BUILT_IN: dict[str, dict[str, Any] | None] = {BARE: None, NO_GUARDS: {"guards": ()}, DEFAULTS: {}}
_SAMPLING = {"temperature": 0, "seed": 0, "repeat_penalty": 1.0}


@dataclass(frozen=True)
class Served:
    """A model on a server. A URL that ends in /v1 is OpenAI-compatible; any other is Ollama's."""

    model: str
    url: str
    max_tokens: int = 300
    context: int = 8192
    jobs: int = 1

    def client(self, transport: httpx.BaseTransport, **fields: Any) -> BaseChatModel:
        alike: dict[str, Any] = {"model": self.model, "temperature": 0, "seed": 0}
        if self.url.rstrip("/").endswith("/v1"):
            return ChatOpenAI(
                base_url=self.url,
                api_key=os.environ.get("LENIENT_API_KEY", "none"),
                max_tokens=self.max_tokens,
                extra_body={"repeat_penalty": 1.0, **fields},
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
            **fields,
            **alike,
        )


@dataclass(frozen=True)
class Arm:
    """The bare client, unless there are `options` for a wrapper or a `proxy`'s command line.

    An arm with a `url` has a server of its own, such as one with a better chat template, and
    may set `fields` of each request, or of ChatOllama.
    """

    name: str
    options: dict[str, Any] | None = None
    url: str | None = None
    proxy: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, text: str) -> Self:
        """Read a built-in name, NAME=JSON, NAME=URL [JSON] or NAME=COMMAND."""
        name, _, value = text.partition("=")
        if name in _BUILT_IN:
            if not value:
                return cls(name, _BUILT_IN[name])
        elif value.startswith("{"):
            return cls(name, json.loads(value))
        elif value.startswith("http"):
            url, _, fields = value.partition(" ")
            if not fields or fields.startswith("{"):
                return cls(name, url=url, fields=json.loads(fields or "{}"))
        elif "{upstream}" in value and "{port}" in value:
            return cls(name, proxy=value)
        raise ValueError(
            f"{text!r} is no arm. Use one of {', '.join(_BUILT_IN)}, or another name with =JSON, "
            "=URL and perhaps a JSON object, or =COMMAND with {upstream} and {port} in it."
        )

    def replies(self, folder: Path) -> Path:
        """Arms share their saved replies, unless another server gives them."""
        return folder / (f"replies-{self.name}" if self.url else "replies")

    @contextmanager
    def model(self, served: Served, transport: httpx.BaseTransport) -> Iterator[BaseChatModel]:
        """Give a new model, so that no task depends on what an earlier one has taught it."""
        served = replace(served, url=self.url or served.url)
        if self.proxy:
            settings = _SAMPLING | {"max_tokens": served.max_tokens}
            with through_proxy(self.proxy, served.url, transport, settings) as url:
                yield replace(served, url=url).client(httpx.HTTPTransport())
        else:
            client = served.client(transport, **self.fields)
            yield client if self.options is None else ChatLenient(client, **self.options)
