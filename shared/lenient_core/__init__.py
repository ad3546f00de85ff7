"""Reads, repairs and retries the tool calls of open-weight models. No I/O, no framework."""

from lenient_core.events import Text
from lenient_core.models.families import Family
from lenient_core.options import Options
from lenient_core.prompt.call_formats import CallFormat
from lenient_core.prompt.wording import Wording
from lenient_core.reply.reading import StreamParser, parse
from lenient_core.report.explain import explain
from lenient_core.report.record import ToolCallError
from lenient_core.syntax.dialects import Dialect
from lenient_core.tools.catalog import Catalog
from lenient_core.tools.results import ToolResult

__all__ = [
    "CallFormat",
    "Catalog",
    "Dialect",
    "Family",
    "Options",
    "StreamParser",
    "Text",
    "ToolCallError",
    "ToolResult",
    "Wording",
    "explain",
    "parse",
]
