"""Chooses the protocol in which a chat request goes out, and the outlet that goes with it."""

from contextlib import suppress

from starlette.datastructures import Headers
from starlette.types import Scope, Send

from lenient_proxy.chat_request import ChatRequest
from lenient_proxy.errors import MALFORMED
from lenient_proxy.exchange import Exchange
from lenient_proxy.outlet import JSON_TYPE, Outlet
from lenient_proxy.protocols import OLLAMA, OPENAI, protocol_at
from lenient_proxy.protocols.base import ChatProtocol, Json, encoded
from lenient_proxy.translators import FROM_OLLAMA, MESSAGES, to_ollama, translator_at
from lenient_proxy.translators.completions_reply import CompletionsWriter
from lenient_proxy.translators.messages_request import effort_of
from lenient_proxy.translators.outlet import TranslatingOutlet
from lenient_proxy.upstream import for_another_body, replaced
from lenient_proxy.upstream_kind import Kind


def routed(
    scope: Scope, send: Send, raw: bytes, asked: Json, upstream: Kind
) -> tuple[Exchange, Outlet]:
    protocol, translator = protocol_at(scope["path"]), translator_at(scope["path"])
    if protocol is OLLAMA and upstream.protocol is OPENAI and asked.get("messages"):
        protocol, translator = OPENAI, FROM_OLLAMA
    name = translator.name if translator else protocol.core.name
    body = translator.translate(asked) if translator else asked
    if protocol is OPENAI and upstream.protocol is OLLAMA and body.get("messages"):
        # What /api/chat cannot hold, such as audio, is left to Ollama's own /v1.
        with suppress(*MALFORMED):
            effort = effort_of(asked) if translator is MESSAGES else None
            body, protocol = to_ollama.translate(body, effort, upstream.capabilities), OLLAMA
    if body is asked:
        chat = ChatRequest(protocol, asked, raw)
        return Exchange(scope, name, asked, scope, chat), Outlet(send, protocol)
    if translator and protocol is OLLAMA:
        body["truncate"] = False  # These clients compact on an error, which loses less.
    writer = (translator.writer if translator else CompletionsWriter)(asked)
    chat = ChatRequest(protocol, body, encoded(body))
    exchange = Exchange(scope, name, asked, _outbound(scope, protocol), chat)
    return exchange, TranslatingOutlet(send, protocol, writer, body)


def with_bearer(scope: Scope) -> Scope:
    """Anthropic's clients send their key in a header that chat servers do not read."""
    given = Headers(scope=scope)
    if "authorization" in given or "x-api-key" not in given:
        return scope
    bearer = b"Bearer " + given["x-api-key"].encode("latin-1")
    return {**scope, "headers": [*scope["headers"], (b"authorization", bearer)]}


def _outbound(scope: Scope, protocol: ChatProtocol) -> Scope:
    path = protocol.paths[0]
    query = b"&".join(each for each in scope["query_string"].split(b"&") if each != b"beta=true")
    headers = replaced(for_another_body(scope["headers"]), JSON_TYPE)
    route = {"path": path, "raw_path": path.encode(), "query_string": query}
    return {**scope, **route, "headers": headers}
