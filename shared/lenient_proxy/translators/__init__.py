"""The protocols that are translated to chat completions, in front of the one pipeline.

To add one, write a function for its requests and a `Writer` for its replies, and list them here.
"""

from collections.abc import Callable
from typing import NamedTuple

from lenient_proxy.errors import MALFORMED, ProxyError
from lenient_proxy.protocols.base import Json
from lenient_proxy.translators import messages_request, ollama_request, responses_request
from lenient_proxy.translators.messages_reply import MessagesWriter
from lenient_proxy.translators.ollama_reply import OllamaWriter
from lenient_proxy.translators.responses_reply import ResponsesWriter
from lenient_proxy.translators.writer import Writer


class Translator(NamedTuple):
    name: str
    paths: tuple[str, ...]
    to_chat: Callable[[Json], Json]
    writer: type[Writer]

    def translate(self, asked: Json) -> Json:
        try:
            return self.to_chat(asked)
        except MALFORMED as error:
            fault = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
            raise ProxyError.invalid(f"The request is malformed: {fault}.") from None


MESSAGES = Translator("messages", ("/v1/messages",), messages_request.to_chat, MessagesWriter)
RESPONSES = Translator(
    "responses", ("/v1/responses", "/responses"), responses_request.to_chat, ResponsesWriter
)
TRANSLATORS = (MESSAGES, RESPONSES)
# The pipeline speaks this protocol too, so it is translated only for an upstream that does not.
FROM_OLLAMA = Translator("ollama", (), ollama_request.to_chat, OllamaWriter)


def translator_at(path: str) -> Translator | None:
    """Return the translator whose clients use this path, or one below it."""
    return next((each for each in TRANSLATORS if path.startswith(each.paths)), None)
