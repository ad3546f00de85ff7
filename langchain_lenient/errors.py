"""Makes a `ToolCallError` one that LangChain's own handlers catch."""

from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core.exceptions import OutputParserException

from lenient_core.api import ToolCallError

__all__ = ["ToolCallError"]


class ToolCallParserError(ToolCallError, OutputParserException):  # type: ignore[misc]
    """What `ChatLenient` raises. All three packages export its base, which catches it."""


@contextmanager
def as_parser_error() -> Iterator[None]:
    try:
        yield
    except ToolCallError as error:
        raise ToolCallParserError(str(error), error.report, error.replies, error.usage) from None
