"""Follows the reply's Markdown, so that a call inside a quotation or a code span has no effect.

Such a container is shown to its end without being scanned. The one exception is a fence that may
hold a call: it stays open while the scanner reads on.
"""

import re
from dataclasses import dataclass, field

from lenient_core.syntax.formats.unmarked import tool_name
from lenient_core.syntax.lexing import prose
from lenient_core.syntax.lexing.cursor import INDENT, Markers, Steps, markers_of
from lenient_core.syntax.raw import Candidate, Place
from lenient_core.syntax.readers.calls import CallReader
from lenient_core.syntax.scanning.output import Output
from lenient_core.syntax.tokens import ENDINGS, MESSAGE_ENDS

_ENDINGS = frozenset((*ENDINGS, *MESSAGE_ENDS))
_RUNS = {"`": re.compile("`*"), "~": re.compile("~*")}
_LANGUAGE = re.compile(r"[\w+#.-]*")
_CALL_FENCES = frozenset(("", "json", "jsonc", "json5", "xml", "text", "txt", "plain")) | {
    *("plaintext", "tool", "tools", "function", "function_call")
}
_PYTHON_FENCES = ("python", "py", "python3")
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
    is_python: bool
    opened_at: int  # in the visible text
    read_to: int  # any text past this is something other than calls
    candidates: list[Candidate] = field(default_factory=list)


class Markdown:
    def __init__(self, reader: CallReader, output: Output) -> None:
        self.fence: Fence | None = None
        self._reader = reader
        self._cursor, self._grammar = reader.cursor, reader.grammar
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
            line = prose.line_of(self._output.before())
            if line.strip() and not prose.is_item(line):
                return False
            opener = (yield from cursor.peek(_COMMENTS)) if char == "/" else char
            if opener:
                yield from self._show_until(_COMMENT_ENDS.get(opener, "\n"))
                self._quote_end = self._output.text.size if char == ">" else -1
        return False

    def indented_code(self) -> Steps[bool]:
        """Show the line that starts here if it is indented code, which follows a blank line."""
        output = self._output
        before = output.before()
        indent = prose.line_of(before)
        if self.fence or output.in_reasoning or indent.strip() or len(indent.expandtabs(4)) < 4:
            return False
        gap = before[len(before.rstrip()) :]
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
        if self.fence:
            alone = output.text.size == self.fence.read_to
            thought = labelled and prose.THOUGHT.search(output.prose())  # ReAct fences both.
            return Place.FENCED if alone or thought else Place.QUOTED
        below_quote = 0 <= self._quote_end == output.text.size - 1
        is_indented = output.text.size == self._indented_call
        return Place.INLINE if below_quote or is_indented else Place.APART

    def enter(self, candidate: Candidate) -> None:
        if candidate.start == self._indented_call:
            self._code_end = candidate.end
        if self.fence and candidate.place in (Place.FENCED, Place.CODE):
            self.fence.candidates.append(candidate)
            self.fence.read_to = self._output.text.size

    def ends_with_exchange(self) -> Steps[bool]:
        """Whether the open fence has held only calls up to here, and ends the reply."""
        assert self.fence
        follows_call = self.fence.candidates and self.fence.read_to == self._output.text.size
        return bool(follows_call) and (yield from self.fence_ends_reply())

    def fence_ends_reply(self) -> Steps[bool]:
        """Look past the open fence, and say whether no prose follows it."""
        assert self.fence
        with self._cursor.looking_ahead():
            yield from self._cursor.find(markers_of(self.fence.run))
            yield from self._cursor.skip(_RUNS[self.fence.run[0]])
            return not (yield from prose.follows(self._cursor, self._grammar.anything))

    def _ticks(self, char: str) -> Steps[bool]:
        """Deal with a run of backticks or tildes: a code span, or either end of a fence."""
        cursor, output, start = self._cursor, self._output, self._cursor.offset
        run = yield from cursor.take(_RUNS[char], 64)
        if self.fence and run.startswith(self.fence.run):
            self._close(self.fence, run)
            return True
        if len(run) < 3 or self.fence or (char == "~" and prose.line_of(output.before()).strip()):
            output.show(run)
            if char == "`":
                yield from self._span(run)
            return False
        return (yield from self._open(run, start))

    def _open(self, run: str, start: int) -> Steps[bool]:
        """Read on from the run that opens a fence, or a code span that looks like one."""
        cursor, output = self._cursor, self._output
        language = (yield from cursor.take(_LANGUAGE, 64)).lower()
        after = yield from cursor.skip(INDENT)
        is_python = language in _PYTHON_FENCES and (yield from self._may_hold_calls())
        if is_python or (language in _CALL_FENCES and after in "\r\n{[<"):
            self.fence = Fence(run, is_python, output.text.size, output.text.size)
            output.wait(cursor.since(start))
            return True
        inline = after not in "\r\n" and prose.has_words(output.before())
        output.show(cursor.since(start))
        if (run[0] == "`" and (yield from self._span(run))) or inline:
            return False
        yield from self._program(run)
        return True

    def _may_hold_calls(self) -> Steps[bool]:
        """Whether Python code opens with a list, or with a call to what may be a tool."""
        with self._cursor.looking_ahead():
            if (yield from self._cursor.skip()) == "[":
                return True
            name = yield from tool_name(self._reader)
            return bool(name) and (yield from self._cursor.char()) == "("

    def _program(self, run: str) -> Steps[None]:
        """Show the rest of a fence that holds no call."""
        cursor, output = self._cursor, self._output
        while (yield from self._show_until(run[:3])):
            closer = yield from output.showing(cursor, cursor.take(_RUNS[run[0]]))
            ends_line = (yield from output.showing(cursor, cursor.skip(INDENT))) in "\r\n<"
            if len(closer) >= len(run) and ends_line:
                return

    def _close(self, fence: Fence, run: str) -> None:
        output, self.fence = self._output, None
        only_calls = output.text.size == fence.read_to
        output.show(run)
        if not fence.candidates:
            return
        if only_calls and fence.candidates[0].start == fence.opened_at:
            fence.candidates[-1].end = output.text.size  # The fence is part of their markup.
            output.start_prose()
        elif not only_calls and not fence.candidates[-1].answered:
            for candidate in fence.candidates:
                candidate.place = Place.QUOTED

    def _span(self, run: str) -> Steps[bool]:
        """Show the rest of a code span, to the end of its line at most; say if it closed."""
        cursor = self._cursor
        while (yield from self._show_until("`", "\n")) == "`":
            if (yield from self._output.showing(cursor, cursor.take(_RUNS["`"]))) == run:
                return True
        return False

    def _html(self) -> Steps[None]:
        cursor, before = self._cursor, self._output.before
        if opener := (yield from cursor.accept(_HTML)):
            spaced_word = (yield from prose.next_on_line(cursor))[1] and opener[-1] == ">"
            named = spaced_word and prose.has_words(before())  # "Use the <pre> tag."
            self._output.show(opener)
            yield from self._show_until(_HTML_ENDS[opener], *("\n",) * named)

    def _show_until(self, *ends: str) -> Steps[str]:
        """Show text up to the first of `ends` and return it, or "" where the reply ends."""
        cursor, output = self._cursor, self._output
        output.quoted.append(output.text.size)
        markers = markers_of(*ends, *ENDINGS, *MESSAGE_ENDS)
        while (found := (yield from output.showing(cursor, cursor.find(markers)))) in _ENDINGS:
            with cursor.looking_ahead():
                cursor.pos += len(found)
                more = yield from cursor.skip()
                if not more or ("\n" in ends and (yield from cursor.peek(self._grammar.anything))):
                    found = ""  # The next turn may begin here.
            if not found:
                break
            cursor.pos += len(found)
            output.show(found)
        output.quoted.append(output.text.size)
        return found
