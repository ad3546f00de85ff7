"""What the model is told after a rejected reply, and what the user is told after the last."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lenient_core.events import Call, Rejection
from lenient_core.prompt.listing import describe
from lenient_core.prompt.wording import ONLY_REASONED, Wording
from lenient_core.reply.reading import Verdict
from lenient_core.tools.catalog import Catalog, tools_of

_MOST_NAMED = 5
_SENTENCE = re.compile(r"[A-Z][^.?\n]{12,}[.?]")
_BRIEFLY = {
    "cut_off": "its call was cut off",
    "syntax": "its call could not be read",
    "definition_echo": "it repeated the tool's definition instead of calling it",
    "drafted": "it only drafted the call in its reasoning",
    "quoted": "its call was copied from a tool result",
    "unknown_tool": "it asked for a tool that does not exist",
    "not_exact": "its call was not exact, as that tool requires",
    "forbidden_key": "it gave an argument that the tool does not have",
    "missing_argument": "it left out a required argument",
    "invalid_arguments": "its arguments did not fit the tool",
    "too_large": "its call was over the size limit",
    "too_deep": "its call was over the nesting limit",
    "too_many_calls": "it went over the limit on calls in one reply",
    "wrong_tool": "it did not call the tool that was required",
    "no_call": "its reply held no call",
    "no_answer": "its reply held no answer to put into the schema",
    "invented_result": "it made up a tool's result instead of calling the tool",
}


@dataclass(frozen=True, slots=True)
class Corrector:
    """Says what was wrong and what is wanted."""

    wording: Wording
    catalog: Catalog
    names: Mapping[str, str]  # of the tools that may be called, as the model knows them
    forced: bool
    goal: str | None  # the call in which the user's rule says that the task ends
    after_results: bool
    form: str | None  # None asks for a native call
    constrained: bool

    def correction(self, verdicts: Sequence[Verdict], *, truncated: bool, repeated: bool) -> str:
        words = self.wording
        rejections = [each for each in verdicts if isinstance(each, Rejection)][:_MOST_NAMED]
        lines = [(words.nothing_new if self.after_results else words.nothing_run).format()]
        if not self.forced and rejections[0].reason == "no_call":
            return f"{lines[0]} {words.call_or_say.format()}"
        if not self.forced and rejections[0].reason == "invented_result" and self.after_results:
            return f"{lines[0]} {words.use_results.format()}"  # Told to call, it would repeat.
        lines += map(self._fault, rejections)
        lines += self._signatures(rejections)
        if truncated:
            lines.append(words.token_limit.format())
        if any(isinstance(each, Call) for each in verdicts):
            lines.append(words.resend_all.format())
        lines += self._request(rejections, several=len(verdicts) > 1, repeated=repeated)
        return "\n".join(dict.fromkeys(lines))

    def question(self, doubts: Sequence[str], *, of_calls: bool) -> str:
        question = self.wording.question_of_calls if of_calls else self.wording.question
        asked = question.format(doubts="\n".join(doubts))
        return f"{asked}\n{self.demand()}" if self.forced else asked

    def demand(self) -> str:
        if len(self.names) > 1 and self.goal and self.goal in self.names:
            return self.wording.demand_goal.format(name=self.names[self.goal])
        if len(self.names) > 1:
            return self.wording.demand_any.format()
        return self.wording.demand_tool.format(name=next(iter(self.names.values())))

    def _signatures(self, faults: Sequence[Rejection]) -> list[str]:
        to_mend = [each.name or "" for each in faults if each.reason != "wrong_tool"]
        tools = tools_of(self.catalog)
        return [describe(tools[name], self.names[name]) for name in to_mend if name in self.names]

    def _fault(self, rejection: Rejection) -> str:
        message = self.wording.rejections.get(rejection.reason, rejection.message)
        if not rejection.name or rejection.name not in self.catalog:
            return message
        name = self.names.get(rejection.name, rejection.name)
        return self.wording.rejection.format(name=name, message=message)

    def _request(self, faults: Sequence[Rejection], *, several: bool, repeated: bool) -> list[str]:
        words = self.wording
        calls = (words.all_calls if several else words.the_call).format()
        if self.constrained:
            return [words.call_as_json.format(calls=calls.rstrip(","))]
        how = (words.call_in_form if self.form else words.call_natively).format(
            calls=calls, form=self.form
        )
        if self.forced:
            return [how, self.demand()]
        if all(rejection.reason == "unknown_tool" for rejection in faults):
            # The form was right. Told to make the call, a small model makes up the same tool again.
            return [*([how] if repeated else []), words.other_tool.format()]
        return [how, words.or_answer.format()]


def is_echo(text: str, note: str) -> bool:
    """Whether a reply sets out to repeat our note, or holds nothing but sentences of it."""
    opening, ours = ("".join(each[:160].split())[:40] for each in (text, note))
    return bool(text and note) and (opening == ours or not without_echoes(text, note))


def without_echoes(text: str, note: str) -> str:
    """Take our own sentences out of a reply: they are not for the user."""
    kept = text
    for sentence in _SENTENCE.findall(note):
        kept = re.sub(rf"{re.escape(sentence)}[ \t]*", "", kept)
    return text if kept == text else kept.strip()


def failure(rejection: Rejection, *, truncated: bool, after_results: bool) -> str:
    why = _BRIEFLY.get(rejection.reason, "its call was not plainly made")
    why = "its reply reached the token limit" if truncated else why
    tool = "further tool" if after_results else "tool"
    if rejection.message == ONLY_REASONED:
        return f"No {tool} was run. {ONLY_REASONED}"
    return f"No {tool} was run, because the model failed to make a usable call: {why}."
