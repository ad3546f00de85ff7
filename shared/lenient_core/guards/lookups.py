"""Finds the tool that would give a value which the model lacks. Only one that reads is named."""

from lenient_core.conversation import Conversation
from lenient_core.events import Call
from lenient_core.language import words
from lenient_core.language.words import stem

_MAIL = {"email", "mail"}
_RECIPIENTS = {"to", "recipient", "recipients", "address", *_MAIL}
_DIRECTORIES = {"contact", "user", "person", "people", "employee", "directory", "address"}


def takes_an_email_address(call: Call, key: str) -> bool:
    parts = words.split(key)
    about_mail = not _MAIL.isdisjoint([*parts, *words.split(call.name)])
    return about_mail and not _RECIPIENTS.isdisjoint(parts[-1:])


def look_up_for(call: Call, key: str, conversation: Conversation) -> str | None:
    """`search_files` gives a `file_id`, and `get_contacts` an address, if they have not run yet."""
    nouns = _DIRECTORIES if takes_an_email_address(call, key) else words.split(key)[:-1]
    ran = {result.name for result in conversation.recent}
    for name, tool in conversation.tools.items():
        needs_it = name == call.name or key in tool.schema.properties
        fits = not set(map(stem, nouns)).isdisjoint(map(stem, words.split(name)))
        if fits and tool.read_only and not needs_it and name not in ran:
            return name
    return None
