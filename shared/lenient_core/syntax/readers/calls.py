"""Reads one candidate, from its opener to its closer. Whether it is quoted is not decided here.

Each reader returns the calls that it found, broken ones included. With none, what it consumed is
prose. Unless a reader says otherwise, the cursor stands at the start of the thing that it reads.
"""

import re
from collections.abc import Sequence

from lenient_core.events import Reason
from lenient_core.syntax.call_objects import guess_name
from lenient_core.syntax.dialects import Dialect
from lenient_core.syntax.lexing import prose
from lenient_core.syntax.lexing.cursor import Markers, Steps
from lenient_core.syntax.raw import MAX_CALLS, Marking, RawCall
from lenient_core.syntax.readers.bodies import SEPARATORS, BodyReader, failed
from lenient_core.syntax.readers.tagged import HEAD_LIMIT

FENCE = Markers(["```"])
_LANGUAGE = re.compile(r"[a-z_]*")
_DEBRIS = re.compile(r"""[\s}\])>;"']*""")
_MORE_MEMBERS = re.compile(r"""(?:,\s*["']?|["'])[\w-]+["']?\s*[:=]|<(?:arg|param|input)""")
_MEMBER_START = re.compile(r"""[\s\w,<"':=-]*""")
_NAMESPACE = re.compile(r".*[.:=]\W*")
_NAMING_TAG = re.compile(r"=([\w.-]+)>")
_HEAD_WORDS, _NAME_WORDS, _BLOCK_LIMIT = 3, 8, 2048


class CallReader(BodyReader):
    """Reads the markup around a body as well: openers, a head, a fence, closers."""

    opener = ""  # the innermost opener that `marked` has met

    def marked(self, opener: str) -> Steps[list[RawCall]]:
        """Read on from just after `opener`; with no call, stay just after the last opener."""
        cursor, grammar = self.cursor, self.grammar
        while True:
            self.opener, after_opener = opener, cursor.offset
            self._fenced |= opener.startswith("```")
            dialects = grammar.dialects[opener]
            char = yield from cursor.skip()
            if char == "`" and not (yield from cursor.peek(grammar.in_prose)):
                char = yield from self.skip_fence()
            if char == "{" or (char == "[" and not (yield from cursor.peek(grammar.in_prose))):
                return (yield from self.envelope(dialects[0]))
            head, end = yield from self._head(dialects[0])
            if not head and (calls := (yield from self.named_by_parameter(end))):
                return calls
            wrapper = dialects[0].marking is Marking.TOKEN and end != opener
            if end in grammar.dialects and (wrapper or not head):
                opener = end  # That was a wrapper, and anything in between is noise.
                cursor.pos += len(opener)
                continue
            calls = yield from self._named(dialects, head, end, after_opener - len(opener))
            if not calls:
                cursor.back_to(after_opener)
            return calls

    def broken(self, start: int) -> Steps[list[RawCall]]:
        """Read a failed call after an opener. If no marker follows soon, the opener is text."""
        cursor, after_opener = self.cursor, self.cursor.offset
        dialect = self.grammar.dialects[self.opener][0]
        marker = yield from cursor.find(self.grammar.extents.markers, _BLOCK_LIMIT)
        body = cursor.since(after_opener)
        at_end = not marker and not (yield from cursor.char())
        few_words = len(body.split()) <= _HEAD_WORDS
        if not marker and not (at_end and (few_words or dialect.marking is Marking.TOKEN)):
            cursor.back_to(after_opener)
            return []
        yield from self.closers()
        problem: Reason = "cut_off" if at_end and few_words else "syntax"
        return [failed(guess_name(body), dialect, cursor.since(start), problem)]

    def envelope(self, dialect: Dialect) -> Steps[list[RawCall]]:
        """Read call objects, or a list of Python-style calls, and the closers after them."""
        cursor, calls = self.cursor, list[RawCall]()
        while True:
            found = yield from self.bracketed(dialect)
            if calls and found and found[0].name is None and not calls[-1].args:
                calls[-1].problem = "syntax"  # That may have been its arguments.
            calls += found
            end = cursor.offset
            if not found or found[-1].problem or len(calls) > MAX_CALLS:
                break
            if not (yield from self._opens_call_object(dialect)):
                cursor.back_to(end)
                break
        return (yield from self._ending(calls))

    def skip_fence(self) -> Steps[str]:
        """Consume the line that opens a fence around the body; return the character after it."""
        if (yield from self.cursor.skip()) == "`" and (yield from self.cursor.accept(FENCE)):
            self._fenced = True
            yield from self.cursor.skip(_LANGUAGE)
        return (yield from self.cursor.skip())

    def closers(self) -> Steps[bool]:
        """Consume the closers that follow, and any debris before them; say if there was one."""
        cursor, markers, closed = self.cursor, self.grammar.after_body, False
        while True:
            end = cursor.offset
            char = yield from (cursor.skip() if closed else cursor.skip(_DEBRIS))
            if char == "`" and self._fenced and (yield from cursor.accept(FENCE)):
                self._fenced = False
            elif not char:
                return closed
            elif (marker := (yield from cursor.peek(markers))) in self.grammar.endings:
                return True
            elif marker:
                cursor.pos += len(marker)
            else:
                if cursor.ended and cursor.within(markers) and not char.isalnum():
                    cursor.pos = len(cursor.text)  # The reply ended inside the closer.
                else:
                    cursor.back_to(end)
                return closed
            closed = True

    def _head(self, dialect: Dialect) -> Steps[tuple[str, str]]:
        """Read up to where a body or a marker begins; return the text and what ended it."""
        cursor, start, end = self.cursor, self.cursor.offset, ""
        tags = dialect.tags and self.grammar.tagged(dialect)
        for count in range(_NAME_WORDS):
            if count >= _HEAD_WORDS and not self._has_a_name(cursor.since(start)):
                break
            end = yield from cursor.find(self.grammar.head_ends, HEAD_LIMIT)
            if not end.isspace():
                break
            yield from cursor.skip()
            end = (yield from cursor.peek(tags.structure)) if tags else ""
            if end := end or (yield from cursor.peek(self.grammar.head_ends)):
                break
        return cursor.since(start).strip(), end

    def _has_a_name(self, head: str) -> bool:
        """Whether the first two words may begin a name such as `Restart Web Service`."""
        first, second, *_ = *head.split(), "", ""
        return self.tools.could_name(f"{_NAMESPACE.sub('', first)} {second}")

    def _named(
        self, dialects: Sequence[Dialect], head: str, end: str, start: int
    ) -> Steps[list[RawCall]]:
        """Read a call whose name is in its head. `end` is what ended the head."""
        for dialect in sorted(dialects, key=lambda each: _misfit(each, end)):
            if len(head) <= HEAD_LIMIT and (match := dialect.head_pattern.fullmatch(head)):
                name = match["name"].strip()
                is_bound = name in self.tools or self.tools.keys_of(name)
                if " " in name and not is_bound and "{name}" in dialect.head:
                    continue
                calls = yield from self._arguments(name, dialect, end, start)
                if not calls and self._ends_without_arguments(dialect, head, end):
                    raw = self.cursor.since(start) + end
                    calls = [RawCall(name, {}, dialect.name, raw, dialect.marking)]
                return (yield from self._ending(calls))
        return []

    def _arguments(self, name: str, dialect: Dialect, end: str, start: int) -> Steps[list[RawCall]]:
        cursor = self.cursor
        if end == "```" and not self._fenced:
            end = yield from self.skip_fence()
        if end == "{" or (end == "(" and (yield from self._holds_object())):
            call = yield from self.json(name, dialect)
            call.raw = cursor.since(start)
            if end == "(" and (yield from cursor.char()) == ")":
                cursor.pos += 1
            return [call]
        if end == "(":
            call = yield from self.python_call(name, dialect)
            return (yield from self.python_calls(dialect, [call]))
        if dialect.tags and end in (*dialect.tags.openers, *dialect.openers):
            call = yield from self.tagged(name, dialect, start)
            return [call] if call.args or call.problem or end in dialect.tags.openers else []
        return []

    def _ends_without_arguments(self, dialect: Dialect, head: str, end: str) -> bool:
        if dialect.marking is Marking.LABEL and not dialect.tags:
            return False  # <tool>search</tool> may be a line of any XML document.
        is_name = len(head.split()) < _HEAD_WORDS or self._has_a_name(head)
        return (end in self.grammar.finishers or end == "/>") and is_name

    def named_by_parameter(self, opener: str) -> Steps[list[RawCall]]:
        """Read a call whose first tag is an argument's, and yet holds the name of a tool."""
        cursor, start = self.cursor, self.cursor.offset
        if dialect := self.grammar.naming_tags.get(opener):
            cursor.pos += len(opener)
            head, end = yield from self._head(dialect)
            match = _NAMING_TAG.fullmatch(head)
            if match and match[1] in self.tools and end == opener:
                call = yield from self.tagged(match[1], dialect, start)
                return (yield from self._ending([call]))
            cursor.back_to(start)
        return []

    def _holds_object(self) -> Steps[bool]:
        """Step into `({...})`, whose closing parenthesis models often lose."""
        start = self.cursor.offset
        self.cursor.pos += 1
        if (yield from self.cursor.skip()) == "{":
            return True
        self.cursor.back_to(start)
        return False

    def _opens_call_object(self, dialect: Dialect) -> Steps[bool]:
        """Whether a further object belongs to the envelope; with no closer it may be an answer."""
        if (yield from self.cursor.skip(SEPARATORS)) != "{":
            return False
        with self.cursor.looking_ahead():
            calls = yield from self.bracketed(dialect)
            yield from self.cursor.skip()
            closed = yield from self.cursor.peek(self.grammar.after_body)
        return bool(calls) and bool(closed or calls[0].name or calls[0].problem == "cut_off")

    def _ending(self, calls: list[RawCall]) -> Steps[list[RawCall]]:
        """Consume the closers. Arguments that go on after their closing brace spoil the call."""
        if not calls:
            return calls
        cursor, markers = self.cursor, self.grammar.anything
        end, last = cursor.offset, calls[-1]
        if (yield from self.closers()) or last.problem in ("cut_off", "too_deep"):
            return calls
        if not last.problem and (yield from self.goes_on_with_members()):
            last.problem, last.detail = "syntax", "A brace closes before the last argument."
        elif not last.problem and self._fenced and (yield from prose.follows(cursor, markers)):
            last.problem, last.detail = "syntax", "The block holds something other than calls."
        if last.problem and last.marking >= Marking.MARKED:
            if (yield from cursor.find(self.grammar.extents.markers, _BLOCK_LIMIT)):
                yield from self.closers()
            elif (yield from cursor.char()):
                cursor.back_to(end)
            last.raw += cursor.since(end)
        return calls

    def goes_on_with_members(self) -> Steps[bool]:
        with self.cursor.looking_ahead():
            if (yield from self.cursor.skip()) not in (",", '"', "'", "<"):
                return False
            return bool(_MORE_MEMBERS.match((yield from self.cursor.take(_MEMBER_START, 64))))


def _misfit(dialect: Dialect, body_start: str) -> tuple[bool, bool]:
    """Rank the dialects that share an opener by how well the start of the body suits each."""
    tags, is_bracket = dialect.tags, body_start in ("{", "(", "```")
    return bool(tags) == is_bracket, not tags or body_start not in tags.openers
