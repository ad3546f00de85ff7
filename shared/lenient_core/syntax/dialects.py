"""How a format is described. The formats themselves are in `formats/`.

Every call is an opener, a head, a body and a closer. The head holds the name, unless the body is
a JSON object that does. The body is told by its first character: JSON, Python-style arguments, or
the dialect's tagged values. Tags that only group calls count as openers and closers too.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from lenient_core.syntax.lexing.cursor import Steps
from lenient_core.syntax.raw import Marking, RawCall

NAME = r"(?P<name>\w[\w.:/\\ -]*?)"  # With a space in it, it has to be a bound tool's.
QUOTED_NAME = r"""\s*["']?(?P<name>[^"'<>\n]+?)["']?"""


@dataclass(frozen=True)
class Tags:
    """How a dialect writes one argument: an opener, the key, `key_end`, the value, a closer."""

    openers: tuple[str, ...]
    key_end: str
    closers: tuple[str, ...]
    key: str = r"""(?:\s*name)?\s*=\s*(?P<q>["']?)(?P<key>[^<>\n]+?)(?P=q)(?:\s+\w+=[^<>]*|\s*)"""
    padded: bool = False  # the dialect adds a newline at each edge of a value
    elements: bool = False  # the key is the tag, and a closer repeats it: <key>value</key>
    cdata: bool = False  # a value may be wrapped in <![CDATA[...]]>


@dataclass(frozen=True)
class Dialect:
    """A way to write a call. Experimental: its fields may still grow.

    `head` is a regular expression for all that stands between the opener and the arguments;
    `{name}` in it matches the tool's name. An opener that starts with a letter is only seen at
    the start of a line or sentence.
    """

    name: str
    openers: Sequence[str]
    closers: Sequence[str] = ()
    head: str = "{name}"
    tags: Tags | None = None
    marking: Marking = Marking.MARKED
    bare_words: bool = False  # keys, and values of plain words, carry no quotes
    example: str = ""
    # For what the fields above cannot describe. It reads on from just after the opener.
    reader: Callable[..., Steps[list[RawCall]]] | None = None

    def __post_init__(self) -> None:
        for field in ("openers", "closers"):
            given = getattr(self, field)
            object.__setattr__(self, field, (given,) if isinstance(given, str) else tuple(given))
        if not self.openers or not all(m and m == m.lstrip() for m in self.markers):
            raise ValueError(
                f"Dialect {self.name!r} needs an opener, and no marker may be empty "
                "or start with white space."
            )
        if "name" not in self.head_pattern.groupindex:
            raise ValueError(f"The head of dialect {self.name!r} must contain {{name}}.")

    @property
    def markers(self) -> tuple[str, ...]:
        return (*self.openers, *self.closers)

    @cached_property
    def head_pattern(self) -> re.Pattern[str]:
        return re.compile(self.head.replace("{name}", NAME))


# Formats with no opener of their own.
NATIVE = "native"
BARE_JSON = Dialect("json", ["{"], marking=Marking.BARE)
