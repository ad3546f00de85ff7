"""Markdown's code spans and fences: shows code, and tracks the fence that may hold a call."""

import re
from dataclasses import dataclass

from lenient_core.parsing import quotation
from lenient_core.parsing.cursor import INDENT, Cursor, Markers, Steps
from lenient_core.parsing.grammar import Grammar
from lenient_core.parsing.output import Output

_SPAN_ENDS = Markers(["`", "\n"])
_LANGUAGE = re.compile(r"[\w+#.-]*")
_DATA_FENCES = frozenset(
    ("", "json", "jsonc", "json5", "jsonl", "xml", "text", "txt", "plain", "plaintext")
) | {"tool", "tools", "function", "function_call"}


@dataclass(slots=True)
class _Fence:
    """An open fence that may hold a call."""

    run: str
    hidden: bool = False


class CodeBlocks:
    def __init__(self, cursor: Cursor, grammar: Grammar, output: Output) -> None:
        self.fence: _Fence | None = None
        self._cursor = cursor
        self._grammar = grammar
        self._output = output
        self._verdict = (False, -1)  # whether fences are quoted, and up to which offset

    def read(self, char: str) -> Steps[bool]:
        """Deal with a run of backticks or tildes: a code span, or either end of a fence."""
        cursor, output, start = self._cursor, self._output, self._cursor.offset
        run = yield from cursor.take(quotation.RUNS[char], 64)
        if self.fence and run.startswith(self.fence.run):
            if self.fence.hidden:
                output.hide()
            else:
                output.show(run)
            self.fence = None
            return True
        if (
            len(run) < 3
            or self.fence
            or (char == "~" and output.lead().rpartition("\n")[2].strip())
        ):
            output.show(run)
            if char == "`":
                yield from output.showing(cursor, _skip_span(cursor, run))
            return False
        language = yield from cursor.take(_LANGUAGE, 64)
        after = yield from cursor.skip(INDENT)
        if language.lower() in _DATA_FENCES and after in "\r\n{[<":
            self.fence = _Fence(run)
            output.hold(cursor.since(start))
            return True
        inline = after not in "\r\n" and quotation.has_words(output.lead())
        output.show(cursor.since(start))
        skip = _skip_span if inline else quotation.skip_fenced
        yield from output.showing(cursor, skip(cursor, run))
        return not inline

    def is_quoting(self) -> Steps[bool]:
        """Whether a fence is open that prose follows, so that what it holds is an example."""
        if self.fence and self._cursor.offset > self._verdict[1]:
            self._verdict = yield from quotation.prose_follows_fence(
                self._cursor, self._grammar, self.fence.run
            )
        return bool(self.fence) and self._verdict[0]

    def hide(self) -> None:
        """Note that markup stood here, so that a fence opened only for it is not shown."""
        if self.fence and self._output.waiting.strip():
            self.fence.hidden = True
        self._output.hide()


def _skip_span(cursor: Cursor, run: str) -> Steps[None]:
    """Consume the rest of an inline code span, which ends with its line at the latest."""
    while (yield from cursor.find(_SPAN_ENDS)) == "`":
        if (yield from cursor.take(quotation.RUNS["`"])) == run:
            return
