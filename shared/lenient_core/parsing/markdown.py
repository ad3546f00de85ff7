"""Markdown as state. What quotes is shown to its end, so that nothing inside it has any effect.

The one exception is a fence that may hold a call: it stays open while the scanner reads on.
"""

import re
from dataclasses import dataclass, field
from functools import cache

from lenient_core.parsing import quotation
from lenient_core.parsing.cues import is_thought
from lenient_core.parsing.formats.tokens import ENDINGS, MESSAGE_ENDS
from lenient_core.parsing.grammar import Grammar
from lenient_core.parsing.intent import Candidate, Place
from lenient_core.parsing.output import Output
from lenient_core.parsing.syntax.cursor import INDENT, Cursor, Markers, Steps

_ENDINGS = frozenset((*ENDINGS, *MESSAGE_ENDS))
_RUNS = {"`": re.compile("`*"), "~": re.compile("~*")}
_LANGUAGE = re.compile(r"[\w+#.-]*")
_CALL_FENCES = frozenset(("", "json", "jsonc", "json5", "xml", "text", "txt", "plain")) | {
    *("plaintext", "tool", "tools", "function", "function_call")
}
_ELEMENTS = ("pre", "code", "blockquote", "table", "samp", "kbd")
_HTML_ENDS = {"<!--": "-->"} | {
    f"<{tag}{end}": f"</{tag}>" for tag in (*_ELEMENTS, *map(str.upper, _ELEMENTS)) for end in "> "
}
_HTML = Markers(_HTML_ENDS)
_COMMENT_ENDS = {"//": "\n", "/*": "*/"}
_COMMENTS = Markers(_COMMENT_ENDS)


@dataclass(slots=True)
class Fence:
    """An open fence that may hold a call."""

    run: str
    opened_at: int  # in the visible text
    read_to: int  # any text past this is something other than calls
    candidates: list[Candidate] = field(default_factory=list)


class Markdown:
    def __init__(self, cursor: Cursor, grammar: Grammar, output: Output) -> None:
        self.fence: Fence | None = None
        self._cursor = cursor
        self._grammar = grammar
        self._output = output
        self._quote_end = -1  # where a line of a block quote last ended
        self._code_end = -1  # and a line of indented code
        self._indented_call = -1

    def read(self, char: str) -> Steps[bool]:
        """Deal with a sign that may open a container; return whether a sentence begins next."""
        if char in "`~":
            return (yield from self._ticks(char))
        cursor = self._cursor
        if self.fence:
            return False
        if char == "<":
            yield from self._html()
        elif char in ">|/":
            line = quotation.line_of(self._output.lead())
            if line.strip() and not quotation.is_item(line):
                return False
            opener = (yield from cursor.peek(_COMMENTS)) if char == "/" else char
            if opener:
                yield from self._show_until(_COMMENT_ENDS.get(opener, "\n"))
                self._quote_end = self._output.text.size if char == ">" else -1
        return False

    def indented_code(self) -> Steps[bool]:
        """Show the line that starts here if it is indented code, which follows a blank line."""
        output = self._output
        lead = output.lead()
        indent = quotation.line_of(lead)
        if self.fence or output.in_reasoning or indent.strip() or len(indent.expandtabs(4)) < 4:
            return False
        gap = lead[len(lead.rstrip()) :]
        if gap.count("\n") < 2 and output.text.size - len(gap) > self._code_end:
            return False
        if (yield from self._cursor.char()) in ("`", "~"):
            return False  # A fence in an item of a list.
        if (yield from self._cursor.peek(self._grammar.in_prose)) in self._grammar.dialects:
            self._indented_call = output.text.size  # It is read, so that it can be reported.
            return False
        yield from self._show_until("\n")
        self._code_end = output.text.size
        return True

    def place(self, *, labelled: bool) -> Place:
        """Say where a candidate stands that starts here."""
        output = self._output
        if output.text.size == self._indented_call:
            return Place.EMBEDDED
        if not self.fence:
            lazy = 0 <= self._quote_end == output.text.size - 1
            return Place.ADJOINING if lazy else Place.APART
        alone = output.text.size == self.fence.read_to
        return (
            Place.FENCED if alone or (labelled and is_thought(output.prose())) else Place.EMBEDDED
        )

    def enter(self, candidate: Candidate) -> None:
        if candidate.start == self._indented_call:
            self._code_end = candidate.end
        if self.fence and candidate.place is Place.FENCED:
            self.fence.candidates.append(candidate)
            self.fence.read_to = self._output.text.size

    def fence_ends_reply(self) -> Steps[bool]:
        """Look past the open fence, and say whether no prose follows it."""
        assert self.fence
        cursor, start = self._cursor, self._cursor.offset
        yield from cursor.find(_markers(self.fence.run))
        yield from cursor.skip(_RUNS[self.fence.run[0]])
        prose = yield from quotation.prose_follows(cursor, self._grammar.anything)
        cursor.back_to(start)
        return not prose

    def _ticks(self, char: str) -> Steps[bool]:
        """Deal with a run of backticks or tildes: a code span, or either end of a fence."""
        cursor, output, start = self._cursor, self._output, self._cursor.offset
        run = yield from cursor.take(_RUNS[char], 64)
        if self.fence and run.startswith(self.fence.run):
            self._close(self.fence, run)
            return True
        if len(run) < 3 or self.fence or (char == "~" and quotation.line_of(output.lead()).strip()):
            output.show(run)
            if char == "`":
                yield from self._span(run)
            return False
        language = yield from cursor.take(_LANGUAGE, 64)
        after = yield from cursor.skip(INDENT)
        if language.lower() in _CALL_FENCES and after in "\r\n{[<":
            self.fence = Fence(run, output.text.size, output.text.size)
            output.wait(cursor.since(start))
            return True
        inline = after not in "\r\n" and quotation.has_words(output.lead())
        output.show(cursor.since(start))
        if (char == "`" and (yield from self._span(run))) or inline:
            return False
        while (yield from self._show_until(run[:3])):
            closer = yield from output.showing(cursor, cursor.take(_RUNS[char]))
            ends_line = (yield from output.showing(cursor, cursor.skip(INDENT))) in "\r\n<"
            if len(closer) >= len(run) and ends_line:
                break
        return True

    def _close(self, fence: Fence, run: str) -> None:
        output, self.fence = self._output, None
        only_calls = output.text.size == fence.read_to
        output.show(run)
        if not fence.candidates:
            return
        if only_calls and fence.candidates[0].start == fence.opened_at:
            fence.candidates[-1].end = output.text.size  # The fence is part of their markup.
            output.start_lead()
        elif not only_calls and not fence.candidates[-1].answered:
            for candidate in fence.candidates:
                candidate.place = Place.EMBEDDED

    def _span(self, run: str) -> Steps[bool]:
        """Show the rest of a code span, to the end of its line at most; say if it closed."""
        cursor = self._cursor
        while (yield from self._show_until("`", "\n")) == "`":
            if (yield from self._output.showing(cursor, cursor.take(_RUNS["`"]))) == run:
                return True
        return False

    def _html(self) -> Steps[None]:
        cursor, lead = self._cursor, self._output.lead
        if opener := (yield from cursor.accept(_HTML)):
            spaced_word = (yield from quotation.next_on_line(cursor))[1] and opener[-1] == ">"
            named = spaced_word and quotation.has_words(lead())  # "Use the <pre> tag."
            self._output.show(opener)
            yield from self._show_until(_HTML_ENDS[opener], *("\n",) * named)

    def _show_until(self, *ends: str) -> Steps[str]:
        """Show text up to the first of `ends` and return it, or "" where the reply ends."""
        cursor, output, endings = self._cursor, self._output, _ENDINGS
        markers = _markers(*ends, also=endings)
        while (found := (yield from output.showing(cursor, cursor.find(markers)))) in endings:
            start = cursor.offset
            cursor.pos += len(found)
            more = yield from cursor.skip()
            next_turn = "\n" in ends and (yield from cursor.peek(self._grammar.anything))
            cursor.back_to(start)
            if not more or next_turn:
                return ""
            cursor.pos += len(found)
            output.show(found)
        return found


@cache
def _markers(*ends: str, also: frozenset[str] = frozenset()) -> Markers:
    return Markers([*ends, *also])
