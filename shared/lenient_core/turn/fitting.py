"""Fits a conversation to one model's chat template, so that all of it reaches the model."""

from collections.abc import Sequence
from dataclasses import replace

from lenient_core.messages import Message
from lenient_core.models import protocols, servers
from lenient_core.models.capabilities import Capabilities
from lenient_core.prompt import history, templates


def native_calls(messages: list[Message], can: Capabilities) -> list[Message]:
    """Fit the earlier calls and their results, where they are sent as such."""
    family, protocol = can.family, can.client.protocol
    if not can.parallel_history:
        messages = templates.one_call_at_a_time(messages)
    if not can.shows_calls:
        messages = history.with_calls_in_text(messages, family.call_format)
    elif not can.text_beside_calls:
        messages = templates.without_text_beside_calls(messages)
    if family.id_length:
        messages = templates.with_ids_of(family.id_length, messages)
    elif family.id_form:
        messages = templates.with_ids_like(family.id_form, messages)
    if protocol is protocols.OLLAMA:
        return templates.with_tool_names(messages)
    field = can.server.reasoning_field if carries_reasoning(can) else ""
    return templates.with_reasoning(messages, field)


def carries_reasoning(can: Capabilities) -> bool:
    """Whether earlier reasoning can reach the template. An unknown server may refuse the field."""
    has_field = can.client.protocol in (protocols.OLLAMA, protocols.OPENAI)
    return has_field and bool(can.server.reasoning_field)


def with_system_text(
    messages: Sequence[Message], instructions: str, can: Capabilities
) -> list[Message]:
    """Add our instructions, and move what the system says to where the template shows it."""
    if can.server is servers.OLLAMA:  # Its templates skip the role `developer`.
        messages = [replace(m, source=None) if m.as_developer else m for m in messages]
    if not can.system_role:
        said, rest = templates.system_text(messages)
        text = _joined(*said, instructions)
        return history.with_opening(rest, text) if text else rest
    if not (can.late_system):
        said, rest = templates.system_text(messages[1:])
        messages, instructions = [*messages[:1], *rest], _joined(*said, instructions)
    if not instructions:
        return list(messages)
    default = can.system_prompt
    if default is None and can.system_is_free:
        default = ""
    return history.with_system_note(messages, instructions, default)


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
