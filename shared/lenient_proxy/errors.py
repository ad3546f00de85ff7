"""The two kinds of error that a client can get: the upstream's own, and the proxy's."""

import json
import re
import traceback
from typing import Any

import httpx

from lenient_clients import wire
from lenient_core.api import KEY, ToolCallError
from lenient_proxy.log import log

# What reading JSON of an unexpected shape raises.
MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError)
_OVERFLOW = re.compile(
    r"context.length.exceeded|maximum context length|exceeds? the (available )?context"
    r"|longer than the context|context (the )?overflows|prompt is too long"
    r"|`inputs` tokens \+ `max_new_tokens`|no user query found",
    re.IGNORECASE,
)


class ProxyError(Exception):
    """An error that the proxy words itself. The message never holds a credential."""

    def __init__(
        self, status: int, code: str, message: str, fields: dict[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.fields = fields or {}  # for the body, beside the error

    @classmethod
    def invalid(cls, message: str) -> "ProxyError":
        return cls(400, "invalid_request", message)

    @property
    def is_overflow(self) -> bool:
        """Agents shorten their conversation if they get their own protocol's error for this."""
        return bool(_OVERFLOW.search(f"{self.code} {self}"))


class UpstreamError(Exception):
    """What the upstream sent in place of a reply. The core reads `status_code` and `body`."""

    def __init__(self, response: httpx.Response, content: bytes, said: Any = None) -> None:
        """`said` is given for an error inside a stream, where `content` is the framed event."""
        super().__init__(f"The upstream answered with status {response.status_code}.")
        self.status_code = response.status_code
        self.headers = response.headers
        self.content = content
        self.said = said or _decoded(content)
        # A redirect or a sign-in page refuses nothing, so no plainer request is to be tried.
        self.body = self.said if said or response.is_error else None

    @property
    def message(self) -> str:
        said = wire.part(self.said, "error") or self.said
        return str(wire.part(said, "message") or said or self)


class BrokenResponse(Exception):
    """The upstream broke off where no error can be added, so the client's connection is cut."""


class Unrepairable(Exception):
    """The request may work as it is, but the core cannot take it. The message says why."""


def for_the_client(error: Exception) -> ProxyError | UpstreamError:
    """A fault of ours is logged by where it arose. Its message may quote a request."""
    if isinstance(error, ProxyError | UpstreamError):
        return error
    if isinstance(error, ToolCallError):  # Clients would try a 5xx again, retries and all.
        return ProxyError(422, "no_usable_call", str(error), {KEY: error.report})
    kind = type(error).__name__
    place = "".join(traceback.format_tb(error.__traceback__, limit=-30))
    log.error("An unexpected %s:\n%s", kind, place.rstrip())
    return ProxyError(
        500, "proxy_error", f"The proxy has failed with a {kind}. Its log says where."
    )


def _decoded(content: bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        return content.decode(errors="replace")
