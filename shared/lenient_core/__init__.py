"""Reads, repairs and retries the tool calls of open-weight models. No I/O, no framework."""

from lenient_core.coercers import ToolResult
from lenient_core.events import Text
from lenient_core.options import Options
from lenient_core.parsing.dialects import Dialect
from lenient_core.profiles.families import Family
from lenient_core.prompting.call_formats import CallFormat
from lenient_core.prompting.wording import Wording
from lenient_core.reading import StreamParser, parse
from lenient_core.repair.catalog import Catalog
from lenient_core.report.explain import explain
from lenient_core.report.record import ToolCallError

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
