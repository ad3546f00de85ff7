"""Acts on a chat template's tokens: reasoning, framing, tool results and the end of the turn."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from lenient_core.syntax import tokens
from lenient_core.syntax.formats import headers
from lenient_core.syntax.lexing import prose
from lenient_core.syntax.lexing.cursor import Cursor, Markers, Steps, markers_of
from lenient_core.syntax.raw import Marking, Tools
from lenient_core.syntax.readers.grammar import Grammar
from lenient_core.syntax.scanning.ledger import Ledger
from lenient_core.syntax.scanning.markdown import Markdown
from lenient_core.syntax.scanning.output import LOOK_BACK, Output

REASONING_ENDS = Markers(tokens.REASONING_CLOSERS)
_OBSERVATION_ENDS = Markers(["\nThought", "\nAction", "\nAnswer", "\nFinal Answer", "\n\n"])
_AFTER_INVENTION = Markers([*tokens.REASONING_CLOSERS, *tokens.REASONING, *tokens.ENDINGS])
_TAG_NAME = re.compile(r"[\w▁/:.|｜-]*")
# The names that only a template's token has. `<|v|>` may be mathematics, and `<|>` an operator.
_TOKEN = re.compile(
    r".*｜.*|\|/?(?:[^\W_]{2,}[_▁:.-].{2,}|\w*(?:tool|call|text|message|constrain)\w*|sep|pad|bos)\|"
)
_WRAPPER = re.compile(r"(?i).*(?:tool|call|func).*")
_LONGEST_QUOTATION = 1 << 16
_WORD = re.compile(r"[\w.-]*")


@dataclass(frozen=True, slots=True)
class Expected:
    """The facts about the model and the conversation that decide what a token does."""

    family: str = "default"
    quotes: Sequence[Callable[[str], bool]] = ()  # whether a block holds a real result, for each
    cut_at_invention: bool = True


@dataclass
class Template:
    _cursor: Cursor
    _grammar: Grammar
    _output: Output
    _markdown: Markdown
    _ledger: Ledger
    _expected: Expected
    invented: list[int] = field(default_factory=list)  # where each invented part begins
    overran: bool = False  # the first of them is a further turn, and not a tool's result
    stopped: bool = False  # the rest of the reply will be ignored
    in_answer: bool = False  # a header has said that this message is for the user
    _answer_closer: str = ""
    _acted_to: int = -1  # a token right after one that had effect is no mention
    _unclosed: set[Markers] = field(default_factory=set)  # closers that are known not to come
    _unknown_format: bool = False
    _has_reasoned: bool = False

    def act(self, marker: str) -> Steps[bool]:
        """Act on the marker that starts here and return True, or leave it to be shown."""
        cursor, grammar, start = self._cursor, self._grammar, self._cursor.offset
        cursor.pos += len(marker)
        if marker in grammar.endings:
            acted = yield from self._ending(marker, start)
        elif marker in grammar.results or marker in tokens.OBSERVATION:
            acted = yield from self._result(marker, start)
        elif self._markdown.fence and not self._output.in_reasoning:
            acted = False
        elif marker in tokens.HEADERS:
            acted = yield from self._header(marker, start)
        elif marker in tokens.ANSWER_TAGS or marker in tokens.ANSWER_TAGS.values():
            acted = yield from self._answer_tag(marker)
        elif marker in tokens.REASONING:
            acted = yield from self._reasoning(marker)
        elif marker in tokens.STRAY_THOUGHT:
            may_leak = self._expected.family in ("default", "gemma", "gemma4")
            acted = may_leak and not self._output.tape.size and bool((yield from cursor.skip()))
        else:
            acted = yield from self._closer(marker)
        if acted:
            self._output.hide()
            self._acted_to = cursor.offset
        else:
            cursor.back_to(start)
        return acted

    def unknown_token(self, tools: Tools) -> Steps[bool]:
        """Hide a token or a misspelt wrapper, unless it may mark a format that is not known."""
        cursor, start = self._cursor, self._cursor.offset
        cursor.pos += 1
        tag = yield from cursor.take(_TAG_NAME, 48)
        if (
            not (self._unknown_format or self._markdown.fence)
            and (yield from cursor.accept(markers_of(">")))
            and (_TOKEN.fullmatch(tag) or (yield from self._wraps_a_call(tag)))
            and not (yield from prose.is_mentioned(cursor, self._output.before()))
        ):
            end = cursor.offset
            name = yield from cursor.take(_WORD, 200)
            self._unknown_format = name in tools and (yield from cursor.char()) not in "(\n"
            if not self._unknown_format:
                cursor.back_to(end)
                self._output.hide()
                return True
        cursor.back_to(start)
        return False

    def _wraps_a_call(self, tag: str) -> Steps[bool]:
        """Whether a tag such as `<toolcalls>` stands right before or right after a call."""
        if not _WRAPPER.fullmatch(tag):
            return False
        if tag.startswith("/"):
            return self._follows_a_call()
        with self._cursor.looking_ahead():
            yield from self._cursor.skip()
            opener = yield from self._cursor.peek(self._grammar.in_prose)
        return any(d.marking >= Marking.MARKED for d in self._grammar.dialects.get(opener, ()))

    def _follows_a_call(self) -> bool:
        return self._ledger.has_call() and not self._output.prose().strip()

    def _is_prose(self, marker: str, before: str) -> Steps[bool]:
        """Whether a token that prose or HTML could hold, such as `</s>`, is part of the text."""
        if marker not in tokens.OWNERS or self._follows_a_call():
            return False
        if re.search(rf"<{re.escape(marker.strip('</>'))}[\s>]", self._output.prose()):
            return True  # It closes an element.
        if self._expected.family != "default":
            return self._expected.family not in tokens.OWNERS[marker]
        # The family is not known, but a template sets its end of turn right after the last word.
        goes_on = yield from prose.follows(self._cursor, self._grammar.anything)
        return goes_on or marker[0] != "<" or before[-1:].isspace()

    def _ending(self, marker: str, start: int) -> Steps[bool]:
        cursor, grammar, end = self._cursor, self._grammar, self._cursor.offset
        before = "" if start == self._acted_to else self._output.before()
        if (yield from self._is_prose(marker, before)):
            return False
        goes_on, quoted = (yield from cursor.skip()), self._markdown.fence is not None
        is_repeated = not quoted and (yield from cursor.peek(grammar.anything)) in grammar.endings
        if goes_on and not is_repeated:
            cursor.back_to(end)
            if quoted or (yield from prose.is_mentioned(cursor, before)):
                return False
        while (yield from cursor.skip()):
            following = yield from cursor.accept(grammar.anything)
            if following not in grammar.endings:
                self.overran = not self.invented and following not in grammar.results
                self.invented.append(start)
                break
        self.stopped = True
        return True

    def _result(self, opener: str, start: int) -> Steps[bool]:
        """Drop the result that the model made up, unless it is only quoting the marker."""
        cursor, ledger = self._cursor, self._ledger
        closer = self._grammar.results.get(opener)
        ends = markers_of(closer) if closer else _OBSERVATION_ENDS
        if self._output.in_reasoning or not (yield from self._is_result(opener, ends)):
            return False
        if (yield from self._show_real_result(opener, ends)):
            return True
        may_be_a_draft = not (self._has_reasoned or self._output.reasoning.size) and bool(
            self._output.text.size and not any(each.opens for each in ledger.candidates[:1])
        )
        ledger.note_result()
        self._output.hide()
        if not (yield from cursor.skip()) and ledger.has_call():
            return True  # Some models end their turn with the opener, to ask for the result.
        self.invented.append(start)
        if self._expected.cut_at_invention:
            # If the template has opened reasoning, only the closer that is still to come shows it.
            self.stopped = not may_be_a_draft
            if (yield from cursor.find(_AFTER_INVENTION)) not in tokens.REASONING_CLOSERS:
                self.stopped = True
            elif self.stopped:
                ledger.make_drafts()
            else:
                self.invented.pop()
        elif (end := (yield from cursor.find(ends))) and closer:
            cursor.pos += len(end)
        self._output.start_prose()
        return True

    def _show_real_result(self, opener: str, ends: Markers) -> Steps[bool]:
        """Show the block that starts here if it only quotes what a tool has really answered."""
        cursor, start = self._cursor, self._cursor.offset
        if not self._expected.quotes or self._ledger.has_call() or opener[1] in "|｜":
            return False
        if opener[-1].isspace():
            yield from cursor.find(markers_of(">"), LOOK_BACK)  # Its attributes are no result.
        inside = cursor.offset
        closer = yield from cursor.find(ends, _LONGEST_QUOTATION)
        block = cursor.since(inside)
        if not any(quotes(block) for quotes in self._expected.quotes):
            cursor.back_to(start)
            return False
        cursor.pos += len(closer)
        self._output.show_quoted(opener + cursor.since(start))
        return True

    def _is_result(self, opener: str, ends: Markers) -> Steps[bool]:
        cursor = self._cursor
        if self._markdown.fence and not (yield from self._markdown.ends_with_exchange()):
            return False
        if opener in tokens.OBSERVATION:
            if self._ledger.may_illustrate():
                return False
            return self._follows_a_call() or self._ledger.last_marking() is Marking.LABEL
        if opener.replace("\xa0", " ") == tokens.ORDINARY_XML:
            return self._ledger.has_call()
        if self._ledger.shows_example() or (yield from self._mentions_result(opener, ends)):
            return False
        if self._ledger.has_call() or opener[1] in "|｜`" or opener[-1] not in ">]":
            return True
        if not self._output.before().strip() and not (yield from prose.word_follows(cursor)):
            return True
        with cursor.looking_ahead():
            holds_data = (yield from cursor.skip()) in ("{", "[", "<")
        return holds_data or (yield from self._is_closed(ends))

    def _mentions_result(self, opener: str, ends: Markers) -> Steps[bool]:
        """Whether the opener, or a whole result on one line, is a word of a sentence or a list."""
        cursor, before = self._cursor, self._output.before()
        if prose.is_item(before) or prose.is_embedded(before):
            return True
        if not prose.has_words(before) or opener[1] == "`":
            return False
        with cursor.looking_ahead() as start:
            yield from cursor.find(ends, LOOK_BACK)
            if "\n" in cursor.since(start) or not (yield from cursor.accept(ends)):
                cursor.back_to(start)
            return (yield from prose.mid_sentence(cursor, before))

    def _reasoning(self, opener: str) -> Steps[bool]:
        output = self._output
        if output.in_reasoning:
            return not output.tape.size
        before = output.before()
        if tokens.REASONING[opener] and (
            before.strip() or (yield from prose.word_follows(self._cursor))
        ):
            if (yield from prose.is_mentioned(self._cursor, before)):
                return False
            if not (yield from self._is_closed(REASONING_ENDS)):
                return False
        output.switch(to_reasoning=True)
        return True

    def _is_closed(self, ends: Markers) -> Steps[bool]:
        """Whether a closer follows, or may have been cut off. If not, the opener is prose."""
        cursor = self._cursor
        if ends not in self._unclosed:
            with cursor.looking_ahead() as start:
                if closer := (yield from cursor.find(ends)):
                    cursor.pos += len(closer)
                    is_near = cursor.offset - start < 80
                    return not (is_near and (yield from prose.word_follows(cursor)))
            self._unclosed.add(ends)
        return cursor.truncated

    def _closer(self, marker: str) -> Steps[bool]:
        """Deal with the end of reasoning, with framing, or with a stray closer of a call."""
        output, before = self._output, self._output.before()
        is_framing, ends_reasoning = marker in tokens.FRAMING, marker in tokens.REASONING_CLOSERS
        if output.in_reasoning:
            output.switch(to_reasoning=not (is_framing or ends_reasoning))
            return not output.in_reasoning
        if is_framing and not (yield from prose.follows(self._cursor, self._grammar.anything)):
            return True
        if (yield from prose.is_mentioned(self._cursor, before)):
            return False
        if ends_reasoning:
            return self._end_unopened_reasoning(before)
        is_token = is_framing or "|" in marker or "｜" in marker
        is_own = marker.replace("/", "").rstrip(">") in output.prose()  # It closes an element.
        return is_token or (not is_own and (output.after_markup or self._ledger.has_call()))

    def _end_unopened_reasoning(self, before: str) -> bool:
        if before[-1:] == " " and before[-2:-1].isalpha() and not self._ledger.has_call():
            return False  # The closer is the last word of a sentence.
        self._ledger.make_drafts()
        self._has_reasoned = True
        return True

    def _header(self, opener: str, start: int) -> Steps[bool]:
        self._cursor.back_to(start)
        kind = yield from headers.read(self._cursor, opener)
        if kind is not None:
            self._output.switch(to_reasoning=kind == "reasoning")
            self.in_answer = kind == "answer"
        return kind not in (None, "call")

    def _answer_tag(self, tag: str) -> Steps[bool]:
        cursor, output = self._cursor, self._output
        if output.in_reasoning or tag not in tokens.ANSWER_TAGS:
            return not output.in_reasoning and tag == self._answer_closer
        if output.prose().strip():
            return False
        yield from cursor.skip()
        if (yield from cursor.peek(self._grammar.anything)) in self._grammar.dialects:
            self._answer_closer = tokens.ANSWER_TAGS[tag]
        return bool(self._answer_closer)
