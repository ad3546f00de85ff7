"""Reaches the user's server, or says in one sentence why it cannot."""

import base64
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import httpx
import ollama
import openai
from langchain_core.language_models import BaseChatModel
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from langsmith import tracing_context
from pydantic import SecretStr

from lenient_cli import UserError, printable
from lenient_clients.wire import url_of, without_credentials

# What a client raises over one request. The last two mean a reply that it could not read.
REQUEST_ERRORS = (ollama.ResponseError, openai.APIError, ValueError, TypeError)
_LOST = (ConnectionError, httpx.TransportError, openai.APIConnectionError)
_ROUTE = re.compile(r"/(?:api/(?:chat|generate)|(?:chat/)?completions)/?$")
_MOST_TOKENS, _LAST_PORT = 1024, 65535
_NO_KEY = "none"  # OpenAI's client insists on one.


@dataclass(frozen=True)
class Connection:
    model: str
    base_url: str | None
    key_env: str
    is_ollama: bool

    def chat_model(self, **more: Any) -> BaseChatModel:
        if self.is_ollama:
            return ChatOllama(
                model=self.model,
                base_url=self.base_url,
                temperature=0,
                num_predict=_MOST_TOKENS,
                **more,
            )
        return ChatOpenAI(
            model=self.model,
            base_url=self.base_url,
            api_key=SecretStr(self._key or _NO_KEY),
            temperature=0,
            max_completion_tokens=_MOST_TOKENS,
            max_retries=0,
            use_responses_api=False,
            **more,
        )

    def lines(self, *, prompted: bool) -> dict[str, str]:
        """Return the line that wraps this model, for each framework, and the proxy's command."""
        options, flags = (", tool_mode='prompt'", " --tool-mode prompt") if prompted else ("", "")
        model, url = f"model={self.model!r}", _shown(self.base_url or "")
        if self.is_ollama:
            given = f"{model}, base_url={url!r}" if url else model
            langchain, llamaindex = f"ChatOllama({given})", f"Ollama({given})"
        else:
            key = f"api_key=os.environ[{self.key_env!r}]" if self._key else f"api_key={_NO_KEY!r}"
            langchain = f"ChatOpenAI({model}, base_url={url!r}, {key})"
            kind = "is_chat_model=True, is_function_calling_model=True"
            llamaindex = f"OpenAILike({model}, api_base={url!r}, {key}, {kind})"
        upstream = url or _shown(url_of(ollama.Client()) or "")
        return {
            "langchain": f"llm = ChatLenient({langchain}{options})",
            "llamaindex": f"llm = LenientLLM({llamaindex}{options})",
            "proxy": f"lenient serve --upstream {shlex.quote(upstream)}{flags}",
        }

    def said(self, error: Exception) -> str:
        """Describe one request's error. If every request would meet it, end the command."""
        status = getattr(error, "status_code", None)
        if isinstance(error, _LOST):
            raise self.unreachable() from None
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            variable = "OLLAMA_API_KEY" if self.is_ollama else self.key_env
            problem = "refused the key in" if os.environ.get(variable) else "needs a key: set"
            raise UserError(f"The server {self._where} {problem} {_named(variable)}.") from None
        body = getattr(error, "body", None)
        text = str(body.get("message", error) if isinstance(body, dict) else error)
        if status == httpx.codes.NOT_FOUND and "tool" not in text.lower():
            raise self._not_found(text) from None
        for secret in sorted(self._secrets, key=len, reverse=True):  # Servers quote what they get.
            text = text.replace(secret, "***")
        return printable(text.partition("\n")[0][:300])

    def unreachable(self) -> UserError:
        if not self.is_ollama:
            return UserError(f"Cannot reach a server {self._where}: start it, or check --base-url.")
        advice = "start it with `ollama serve`, or check --base-url"
        return UserError(f"Cannot reach Ollama {self._where}: {advice}.")

    def _not_found(self, text: str) -> UserError:
        if "model" not in text.lower():
            return UserError(f"There is no chat API {self._where} (HTTP 404): check --base-url.")
        if self.is_ollama:
            advice = f"get it with `ollama pull {self.model}`"
            return UserError(f"Ollama has no model {self.model!r}: {advice}.")
        return UserError(f"The server {self._where} has no model {self.model!r}: check --model.")

    @property
    def _key(self) -> str:
        key = os.environ.get(self.key_env, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise UserError(f"The key in {self.key_env} has a character that no key can have.")
        return key

    @property
    def _secrets(self) -> set[str]:
        url = _url(self.base_url or "localhost")
        basic = url.userinfo and base64.b64encode(f"{url.username}:{url.password}".encode())
        keys = [os.environ.get(name, "").strip() for name in (self.key_env, "OLLAMA_API_KEY")]
        given = {*keys, url.password or url.username, basic.decode(), *url.params.values()} - {""}
        return given | {quote(each, safe="") for each in given}

    @property
    def _where(self) -> str:
        return f"at {_shown(self.base_url)}" if self.base_url else "at its default address"


@contextmanager
def connect(model: str, base_url: str | None, key_env: str) -> Iterator[Connection]:
    """Find out which protocol the server speaks, and report it if the connection is lost."""
    # People paste the whole address that they give to curl. The client adds the route itself.
    base_url = base_url and _ROUTE.sub("", base_url)
    connection = Connection(model, base_url, key_env, is_ollama=True)
    try:
        if base_url and not _is_ollama(connection):
            url = _url(base_url)
            root = url.copy_with(path="/v1") if url.path == "/" else url
            connection = Connection(model, str(root), key_env, is_ollama=False)
        with tracing_context(enabled=False):  # Tracing would send the questions elsewhere.
            yield connection
    except _LOST:
        raise connection.unreachable() from None


def _is_ollama(connection: Connection) -> bool:
    url = _url(connection.base_url or "")
    if "v1" in url.path.split("/"):
        return False
    asked = {"model": connection.model}
    reply = httpx.post(f"{str(url).rstrip('/')}/api/show", json=asked, timeout=30)
    if reply.headers.get("server") == "llama.cpp":  # Some builds imitate this route, and no more.
        return False
    if reply.status_code == httpx.codes.NOT_FOUND:
        return connection.model in reply.text and "not found" in reply.text
    return reply.is_success and ('"model_info"' in reply.text or '"details"' in reply.text)


def _url(address: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):  # Its message may quote a password.
        url = httpx.URL(_with_scheme(address))
        if url.scheme in ("http", "https") and url.host and (url.port or 0) <= _LAST_PORT:
            return url
    raise UserError("--base-url is not an address: write it like http://localhost:8080/v1.")


def _with_scheme(address: str) -> str:
    return address if "://" in address else f"http://{address}"


def _named(variable: str) -> str:
    """What does not look like a variable's name may be the key itself, given by mistake."""
    is_name = variable in os.environ or (variable.isidentifier() and variable.isupper())
    return variable if is_name else "a variable to it, and give --key-env that variable's name"


def _shown(address: str) -> str:
    return address and without_credentials(_with_scheme(address))
