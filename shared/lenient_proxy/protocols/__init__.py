"""The chat protocols that the proxy repairs. To add one, write a module and list it here."""

from lenient_proxy.protocols.base import ChatProtocol
from lenient_proxy.protocols.ollama import Ollama
from lenient_proxy.protocols.openai import OpenAI

PROTOCOLS: tuple[ChatProtocol, ...] = (OpenAI(), Ollama())


def protocol_at(path: str) -> ChatProtocol:
    """Return the protocol in whose shape an error on this path is expected."""
    return next((each for each in PROTOCOLS if path.startswith(each.prefix)), PROTOCOLS[0])
