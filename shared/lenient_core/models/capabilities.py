"""What one model on one server accepts.

The family, the probe, a refusal and the user each give a patch to it, in that order.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from lenient_core.models.families import Family
from lenient_core.models.protocols import OLLAMA, Client
from lenient_core.models.servers import Server

Patch = Mapping[str, Any]  # new values for some of the fields


@dataclass(frozen=True, slots=True)
class Capabilities:
    client: Client
    server: Server
    family: Family
    learnt: Mapping[str, Patch] = field(default_factory=dict)  # each fact's value and source

    # The chat template. `Family` says what each of these means.
    shows_tools: bool = True  # False leads to prompt mode
    shows_calls: bool = True
    system_role: bool = True
    late_system: bool = True
    system_is_free: bool = True
    user_after_tool: bool = True
    parallel_history: bool = True
    text_beside_calls: bool = True
    tools_after_results: bool = True
    system_prompt: str | None = None  # used only if a request brings none

    # The server.
    constraints: bool = True  # it can hold a reply to a schema
    tool_choice: bool = True
    listed_choice: bool = False  # `tool_choice` may list the allowed tools
    holds_format: bool = False  # it keeps to the caller's format, also beside tools
    own_form: bool = True  # it leaves a call in the family's form alone, when no tools are sent
    may_swallow: bool = False  # an empty reply may be a call that its parser has taken
    json_only: bool = False  # its parser fails on any reply that is not held to JSON
    clear_errors: bool = False  # an error of unknown wording is never about our request's shape
    own_penalty: bool = False  # the model comes with a repeat penalty of its own
    trims_silently: bool = False  # it drops what does not fit the context
    context_size: int | None = None
    size_is_default: bool = False  # Nobody has set one, so `context_size` may be another caller's.
    most_tokens: int | None = None  # in the messages, after a request was refused as too long

    # The model.
    tiny: bool = False  # it has under a billion parameters, and follows examples but not rules
    calls_natively: bool = False  # it never writes a call as text, and needs no guard
    hides_reasoning: bool = False
    may_reason: bool = True  # False: its reasoning has used up the token limit
    trained_size: int | None = None
    hints: bool = True  # the context has room for our hint
    replays: bool = True  # it has room for the reply that a correction is about
    signatures: bool = False  # it has room for the tools only as signatures

    # The user.
    stays_native: bool = False  # a refusal does not lead to prompt mode
    own_constraints: bool = True  # we may send a schema that the caller has not

    def patched(self, *patches: Patch) -> "Capabilities":
        changes = {name: value for patch in patches for name, value in patch.items()}
        return replace(self, **changes) if changes else self

    @property
    def reasoning_off(self) -> Patch:
        """The request fields that switch the model's reasoning off, if the server has any."""
        if self.client.protocol is OLLAMA:
            return {"think": self.family.least_reasoning or False}
        return self.server.reasoning_off

    def constraint(self, schema: dict[str, Any]) -> dict[str, Any]:
        """Return the request fields that hold the output to `schema`, if there are any."""
        spell = self.server.constraint or self.client.protocol.constraint
        return spell(schema) if self.constraints and self.own_constraints else {}
