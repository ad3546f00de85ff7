"""Tells an error that a plainer request may get round from one that belongs to the caller."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lenient_core.models.servers import SERVERS, TEMPLATE_ERRORS, Cause

# Gateways relay each other's errors, so every server's wordings are tried.
_WORDINGS = [
    (re.compile(pattern, re.IGNORECASE | re.DOTALL), cause)
    for table in (*(server.errors for server in SERVERS), TEMPLATE_ERRORS)
    for pattern, cause in table.items()
]
_REFUSING = (400, 422, 500, 501)
_NEVER_OURS = (401, 402, 403, 408, 413, 429, 503, 504)
_OVERFLOW = re.compile(
    r"""(?<![a-z])(?:context|n_ctx)(?![a-z=]) | token.{0,60}(?:limit|exceed)
    | max(?:imum)?.(?:model|seq\w*|prompt|input).len | reduce.the.length | max_new_tokens
    | (?:prompt|input|request|conversation|messages?|payload|sequence)\b.{0,40}
      (?:too.(?:long|large)|longer.than|exceed|\blength\b|over.the.limit)
    | \d\W{0,2}tokens\b""",
    re.IGNORECASE | re.VERBOSE,
)
_SOMETHING_ELSE = re.compile(
    r"""api.?key | authenticat | unauthori[sz]ed | credential | permission.denied
    | rate.?limit | too.many.requests | quota | billing | credits | overloaded | server.is.busy
    | \bmemory\b | outofmemory | \boom\b | cuda | \ballocate\b | kv.?cache | context.canceled
    | model\b.{0,200}(?:not.found|does.not.exist|not.loaded|decommissioned) | no.models?.loaded
    | (?:unknown|invalid|no.such|not.a.valid|load(?:ing)?(?:.the)?).model | model_not_found
    | crash | terminated | unexpectedly.stopped | timed.out | connection.(?:re|error|closed|abort)
    | (?:service|server|temporarily|currently).unavailable | context.deadline
    | content.(?:filter|policy|management)""",
    re.IGNORECASE | re.VERBOSE,
)
_ABOUT_TOKENS = re.compile(r"(?<![a-z])tokens(?![a-z=])", re.IGNORECASE)  # such as `max_tokens`
# Under a 400, Ollama's words for a reply that it cannot parse are about the request.
_ABOUT_THE_REQUEST = re.compile("json: cannot unmarshal|invalid tool call arguments")
_ABOUT_CONSTRAINT = re.compile(r"(?<![a-z])(?:format|schema|grammar|guided|structured)", re.I)


@dataclass(frozen=True, slots=True)
class Failure:
    error: Exception
    cause: Cause
    status: int | None = None  # None if the server did not answer
    reply: str = ""  # what the model wrote, if the error quotes it

    @property
    def outage(self) -> bool:
        """Whether the server itself is failing, and has not merely refused the request."""
        return self.status is None or self.status >= 500


def failure_of(error: Exception, *, constrained: bool, sent: str = "") -> Failure:
    """`sent` is the text of the request. Words that an error only quotes from it tell nothing."""
    if isinstance(error, NotImplementedError):
        return Failure(error, Cause.TOOLS, 400)
    details = _details(error)
    message, status = str(details.get("message") or error), _status(error, details)
    if status in _NEVER_OURS:
        return Failure(error, Cause.OTHER, status)
    if isinstance(reply := details.get("failed_generation"), str):
        return Failure(error, Cause.REPLY, status, reply)
    if status == 400 and _ABOUT_THE_REQUEST.search(message):
        return Failure(error, Cause.HISTORY, status)
    for pattern, cause in _WORDINGS:
        if (match := pattern.search(message)) and match[0] not in sent:
            return Failure(error, cause, status, match.groupdict().get("reply", ""))
    # mlx-lm gives a 404 with a bare text for any fault of the request.
    refuses = status in _REFUSING or (status == 404 and _is_bare_text(error, message))
    said = f"{message} {details.get('code')}"
    if not refuses or _SOMETHING_ELSE.search(said):
        return Failure(error, Cause.OTHER, status)
    if _OVERFLOW.search(said):
        return Failure(error, Cause.OVERFLOW, status)
    if _ABOUT_TOKENS.search(said):
        return Failure(error, Cause.OTHER, status)
    about_constraint = constrained and _ABOUT_CONSTRAINT.search(message)
    return Failure(error, Cause.CONSTRAINT if about_constraint else Cause.UNKNOWN, status)


def _is_bare_text(error: Exception, message: str) -> bool:
    body = getattr(error, "body", None)
    said = body.get("error") if isinstance(body, Mapping) else body
    return isinstance(said, str) and "not found" not in message.lower()


def _status(error: Exception, details: Mapping[str, Any]) -> int | None:
    """Return the HTTP status, or what it would have been outside a stream or over a network."""
    if any(kind.__name__ == "TemplateError" for kind in type(error).__mro__):
        return 400
    stated = (
        getattr(error, "status_code", None),
        getattr(getattr(error, "response", None), "status_code", None),
        details.get("code"),
        details.get("http_status_code"),
    )
    status = next((each for each in stated if isinstance(each, int) and each >= 400), None)
    return status or (500 if details.get("message") else None)


def _details(error: Exception) -> Mapping[str, Any]:
    """Return the error as the server sent it, wherever the client has put that."""
    body = getattr(error, "body", None) or getattr(error, "error", None)
    if body is None and error.args and isinstance(error.args[0], Mapping):
        body = error.args[0]  # an error that came under HTTP 200
    if isinstance(body, Mapping):
        body = body.get("error", body)
    return body if isinstance(body, Mapping) else {"message": body}
