"""What happened to one chat request, for the log, the counters and the recording."""

from dataclasses import dataclass, field
from typing import Literal

from starlette.types import Scope

from lenient_core.api import Outcome
from lenient_proxy.chat_request import ChatRequest
from lenient_proxy.errors import ProxyError, UpstreamError
from lenient_proxy.protocols.base import Json


@dataclass
class Exchange:
    scope: Scope
    protocol: str  # the client's
    asked: Json  # the client's body
    outbound: Scope  # the request's path and headers, as the upstream is to get them
    chat: ChatRequest  # in the upstream's protocol
    result: Literal["passed", "unchanged", "changed", "error", "hung_up"] = "hung_up"
    sent: list[bytes] = field(default_factory=list)  # the body of each request that the core made
    report: Json | None = None
    outcome: Outcome | None = None
    error: ProxyError | UpstreamError | None = None
