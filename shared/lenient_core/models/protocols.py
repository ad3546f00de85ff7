"""The wire protocols. A client's class tells its protocol, but neither its server nor its model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Constraint = Callable[[dict[str, Any]], dict[str, Any]]  # a schema -> fields for a request's body

# Finish reasons, in every provider's spelling. One that is not listed counts as cut off.
FINISHED = {
    *("stop", "eos", "eostoken", "stopsequence", "end", "endturn", "pauseturn"),
    *("complete", "completed", "finished", "toolcall", "toolcalls", "tooluse", "functioncall"),
}
FILTERED = {"contentfilter", "contentfiltered", "refusal", "safety", "guardrailintervened"}
TOKEN_LIMIT = {"length", "maxtokens", "maxoutputtokens", "modellength"}


def finish_reason(given: object) -> str:
    return str(given or "").rpartition(".")[2].replace("_", "").lower()


@dataclass(frozen=True, slots=True)
class Protocol:
    name: str
    constraint: Constraint = lambda schema: {}
    signals_finish: bool = False  # a whole reply has a finish reason
    takes_choice: bool = True
    shows_tools: bool = True  # False: the client may take tools and never show them to the model
    strips_schemas: bool = False  # the client drops most keywords of a tool's schema
    sets_penalty: bool = False  # the server's repeat penalty can be switched off
    forces_by_grammar: bool = False  # unwrapped, a forced call cannot be malformed
    local: bool = False  # it serves no frontier model, whatever the name


def _named(schema: dict[str, Any]) -> dict[str, Any]:
    return {"name": "tool_call", "schema": schema}


OLLAMA = Protocol(
    "ollama",
    lambda schema: {"format": schema},
    signals_finish=True,
    takes_choice=False,
    strips_schemas=True,
    sets_penalty=True,
    local=True,
)
OPENAI = Protocol(
    "openai",
    lambda schema: {"response_format": {"type": "json_schema", "json_schema": _named(schema)}},
    signals_finish=True,
)
RESPONSES = Protocol(
    "responses",
    lambda schema: {"text": {"format": {"type": "json_schema", "strict": False} | _named(schema)}},
)
LLAMA_CPP = Protocol(
    "llama-cpp-python",
    lambda schema: {"response_format": {"type": "json_object", "schema": schema}},
    shows_tools=False,
    forces_by_grammar=True,
    local=True,
)
TRANSFORMERS = Protocol("transformers", shows_tools=False, local=True)
OTHER = Protocol("other")


@dataclass(frozen=True, slots=True)
class Client:
    """What an adapter can tell from the framework's model, with no request."""

    provider: str
    model: str
    protocol: Protocol
    takes_tools: bool
    url: str | None = None
    context_size: int | None = None  # only if the user or the provider has said so
    refuses_overflow: bool = False  # it tells Ollama to give an error, and to drop nothing
    reply_tokens: int | None = None  # the most that a reply may take, if the user has said so
    load_options: str = "{}"  # those of Ollama's options that bear on loading the model, as JSON
    template_settings: str = "{}"  # the `chat_template_kwargs` of its requests, as JSON
    tenant: str = ""  # stands for its credentials and routing fields
