"""What a parameter or a tool is for, going by its name."""

from lenient_core.language import words
from lenient_core.language.words import word_set

_IDS = word_set("id ids uuid guid iban")
_ADDRESSES = word_set(
    "to cc bcc email emails mail recipient recipients address addresses attendees"
)
_CONTENT = word_set(
    """text content contents body subject title message description note comment prompt query code
    source script command cmd sql html template pattern regex string str old new replacement diff
    patch value data input line replace"""
)
_DIRECTORIES = word_set("contact user person people employee directory address")
_EDITING = word_set("replace edit substitute rename patch")
_MAKING = word_set("create add new register insert save put")
_IRREVOCABLE = word_set("send post publish create pay transfer charge buy book")
_CONTROLS = word_set("key keys command input signal")  # These are often sent twice in a row.
_THINKING = word_set("think thinking sequentialthinking thought reflect scratchpad")
# What a model calls the result of an earlier call.
RESULTS = word_set("result results output response step previous")


def is_id(key: str) -> bool:
    return not _IDS.isdisjoint(words.split(key)[-1:])


def is_address(key: str) -> bool:
    return not _ADDRESSES.isdisjoint(words.split(key)[-1:])


def is_content(tool: str, key: str) -> bool:
    """`body` and `old_string` hold content, which may be anything. `message_id` does not."""
    if words.split(key)[-1:] == ("to",):  # An edit changes a text to another.
        return not _EDITING.isdisjoint(words.split(f"{tool} {key}"))
    return not (is_id(key) or is_address(key) or _CONTENT.isdisjoint(words.split(key)))


def owners(key: str) -> frozenset[str]:
    """Return the stems that may name a tool which finds the value: `file` for a `file_id`."""
    return frozenset(map(words.stem, _DIRECTORIES if is_address(key) else words.split(key)[:-1]))


def chooses(tool: str, key: str) -> bool:
    """`create_note` is given a `note_id` of the caller's choice, but not such a `user_id`."""
    stems = set(map(words.stem, words.split(tool)))
    return is_id(key) and not _MAKING.isdisjoint(words.split(tool)) and owners(key) <= stems


def sends_creates_or_pays(tool: str) -> bool:
    parts = words.split(tool)
    verb = next((word for word in parts if word in words.VERBS), "")
    return verb in _IRREVOCABLE and not (verb == "send" and parts[-1] in _CONTROLS)


def only_thinks(tool: str) -> bool:
    return not _THINKING.isdisjoint(words.split(tool))
