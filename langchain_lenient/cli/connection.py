"""Reaches the user's Ollama, or says in one sentence why it cannot."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from langchain_ollama import ChatOllama
from ollama import Client, ResponseError

from langchain_lenient.cli import UserError


def chat_model(name: str, base_url: str | None, **client_kwargs: Any) -> ChatOllama:
    return ChatOllama(
        model=name, base_url=base_url, temperature=0, num_predict=1024, client_kwargs=client_kwargs
    )


@contextmanager
def reaching(model: str, base_url: str | None) -> Iterator[None]:
    """Check that the model is there, and word the loss of the server while the block runs."""
    where = f"at {base_url}" if base_url else "at its default address"
    unreachable = UserError(
        f"Cannot reach Ollama {where}: start it with `ollama serve`, or check --base-url."
    )
    try:
        Client(base_url, timeout=10).show(model)
    except ResponseError as error:
        if error.status_code == httpx.codes.NOT_FOUND and "model" in str(error.error):
            raise UserError(
                f"Ollama has no model {model!r}: get it with `ollama pull {model}`."
            ) from None
        raise UserError(
            f"The server {where} does not answer as Ollama does (HTTP {error.status_code})."
        ) from None
    except (ConnectionError, httpx.HTTPError, httpx.InvalidURL, ValueError):
        raise unreachable from None
    try:
        yield
    except (ConnectionError, httpx.TransportError):
        raise unreachable from None
