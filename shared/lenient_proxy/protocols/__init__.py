"""The chat protocols in which the proxy talks to an upstream, and in which it repairs replies."""

from lenient_proxy.protocols.base import ChatProtocol
from lenient_proxy.protocols.ollama import Ollama
from lenient_proxy.protocols.openai import OpenAI

OPENAI, OLLAMA = OpenAI(), Ollama()
PROTOCOLS: tuple[ChatProtocol, ...] = (OPENAI, OLLAMA)


def protocol_at(path: str) -> ChatProtocol:
    """Return the protocol in whose shape an error on this path is expected."""
    return OLLAMA if path.startswith("/api/") else OPENAI
