"""Replies that go past a limit."""

from collections.abc import Callable

from lenient_core import Catalog, parse

_OPEN = '<tool_call>{"name": "write", "arguments": {"text": '
_SIZE = 17 << 20

OVER_LIMIT: dict[str, Callable[[], str]] = {
    "a 17 MB JSON string": lambda: _OPEN + '"' + "a\\n" * (_SIZE // 3) + '"}}</tool_call>',
    "a 17 MB tagged value": lambda: "<function=write><parameter=text>" + "<p>a" * (_SIZE // 4),
    "17 MB of small objects": lambda: _OPEN + "[" + '{"a": [1]}, ' * (_SIZE // 12) + "]}}",
    "a million open brackets": lambda: _OPEN + "[" * 1_000_000,
    "100,000 calls": lambda: (_OPEN + '"a"}}</tool_call>') * 100_000,
}


def refuse(text: str) -> list[str]:
    return [rejection.reason for rejection in parse(text, Catalog([{"name": "write"}])).rejected]
