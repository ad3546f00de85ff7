"""Tells what a tool does to the world, from its MCP annotations or else from its name."""

import re
from collections.abc import Collection, Mapping

from lenient_core.language import words

_HINTS = ("readOnlyHint", "destructiveHint", "handoffHint")
_READING_LAST = ("get", "search", "lookup", "find")  # Unlike in mark_read or shorten_list.
_SHELL_READERS = ("cat", "grep", "glob", "ls")
_HANDOFF = re.compile(r"hand ?(?:off|over)(?: to .+)?|(?:transfer|delegate)(?: back)? to .+")
_NAMESPACE = re.compile(r".*(?:[.:/]|__)")
_SERVER = re.compile(r".+-(?=[^-]*(?:_|[a-z][A-Z])[^-]*$)")  # as in filesystem-read_file


def annotations(*holders: object) -> dict[str, bool]:
    """Pick the hints out of a tool's annotations, or out of the metadata that holds them."""
    found = {k: v for holder in holders if isinstance(holder, Mapping) for k, v in holder.items()}
    hints = {key: found[key] for key in _HINTS if isinstance(found.get(key), bool)}
    return hints | {"handoffHint": True} if found.get("__handoff_destination") else hints


def only_reads(name: str, hints: Mapping[str, bool]) -> bool:
    """`get_order` and `files.list` do. `get_or_create`, `check_in` and `list_add` do not."""
    if "readOnlyHint" in hints or hints.get("destructiveHint"):
        return hints.get("readOnlyHint", False)
    name = _own_name(name)
    parts = words.split(name)
    acts = (words.VERBS - words.READING).intersection(parts)
    # A query may be in a language that writes.
    if not parts or _does_more_than_its_verb(parts) or parts[0] == "query":
        return False
    if parts[0] in words.READING - words.NOUNS:
        return acts <= words.NOUNS  # After a plain verb they are its object.
    if parts[0] in words.READING:  # It may be a noun: search_replace, list_push.
        return not acts
    return (parts[-1] in _READING_LAST and not acts) or name.lower() in _SHELL_READERS


def only_creates(name: str, hints: Mapping[str, bool]) -> bool:
    """`create_ticket` and `note_add` do. `create_or_replace` and `add_and_deploy` do not."""
    parts = words.split(_own_name(name))
    acts = (words.VERBS - words.NOUNS).intersection(parts)
    if hints.get("destructiveHint") or not parts or _does_more_than_its_verb(parts):
        return False
    return acts <= words.CREATING and not words.CREATING.isdisjoint((parts[0], *acts))


def _does_more_than_its_verb(parts: tuple[str, ...]) -> bool:
    """`get_or_create` and `check_in` do. `get_rows_in_range` does not."""
    particles = ("in", "out", "off") if parts[0] == "check" else ()
    return any(word in parts for word in ("and", "then", "or", *particles))


def _own_name(name: str) -> str:
    name = _NAMESPACE.sub("", name)
    server = _SERVER.match(name)
    is_prefixed = server and words.VERBS.isdisjoint(words.split(server[0]))
    return name[server.end() :] if server and is_prefixed else name


def hands_off(name: str, keys: Collection[str], hints: Mapping[str, bool]) -> bool:
    """`transfer_to_billing(reason)` does. `transfer_to_account(amount)` does not."""
    if "handoffHint" in hints:
        return hints["handoffHint"]
    parts = words.split(name)
    if not _HANDOFF.fullmatch(" ".join(parts)) or parts[-1] in words.PURSES:
        return False
    return all(words.BRIEFING.intersection(words.split(key)) for key in keys)
