"""What one request came to: the frozen value on which the next step is decided."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from lenient_core.events import Call, Doubt, Reason, Rejection
from lenient_core.guards.traits import traits_of
from lenient_core.messages import Transcript
from lenient_core.models.failures import Failure
from lenient_core.models.servers import Cause
from lenient_core.prompt.wording import NO_ANSWER
from lenient_core.reply.reading import Reply, Verdict
from lenient_core.syntax.call_objects import guess_names
from lenient_core.turn.task import Request


@dataclass(frozen=True, slots=True)
class Judgement:
    request: Request
    reply: Reply  # its prose and its reasoning; for its calls, see `verdicts`
    verdicts: Sequence[Verdict] = ()
    transcript: Transcript = field(default_factory=Transcript)
    failure: Failure | None = None  # the request failed, and no reply could be saved
    ignored: Sequence[Rejection] = ()  # calls that are left out, with no retry
    doubts: Sequence[Doubt] = ()
    questions: Sequence[Doubt] = ()  # those of the doubts that are to be put to the model
    exact_names: bool = True  # no tool's name needed a repair
    empty: bool = False  # nothing arrived that could be used or corrected
    cut: bool = False  # it is not known to be finished
    truncated: bool = False  # cut by the token limit
    only_reasoned: bool = False  # the token limit came before the end of its reasoning
    live: bool = False  # its prose has been shown
    settled: bool = False  # it was refused or filtered, or holds media, so no text is missing
    filtered: bool = False  # a content filter has ended it

    @property
    def cause(self) -> Cause | None:
        """Why no reply has arrived, if none has."""
        return self.failure.cause if self.failure else Cause.EMPTY if self.empty else None

    @property
    def rejections(self) -> list[Rejection]:
        return [verdict for verdict in self.verdicts if isinstance(verdict, Rejection)]

    @property
    def reasons(self) -> list[Reason]:
        return [rejection.reason for rejection in self.rejections]

    @property
    def calls(self) -> list[Call]:
        return [verdict for verdict in self.verdicts if isinstance(verdict, Call)]

    @property
    def leading_calls(self) -> list[Call]:
        """Those before the first rejection: a valid `delete` must not follow a broken `backup`."""
        leading = takewhile(lambda verdict: isinstance(verdict, Call), self.verdicts)
        return [call for call in leading if isinstance(call, Call)]

    @property
    def attempted(self) -> list[Verdict]:
        """The verdicts, with one for each call of a list that could not be read."""
        return [each for verdict in self.verdicts for each in one_for_each_call(verdict)]

    @property
    def wants_a_call(self) -> bool:
        """Whether its questions only ask for a call, so that it stands if none follows."""
        return all(traits_of(each.source).wants_a_call for each in self.questions)

    @property
    def may_pass(self) -> bool:
        return all(each.as_sent for each in self.rejections) and not self.cut

    def passed_on(self) -> "Judgement":
        """Return it with the calls that failed as they came, for whoever runs them to judge."""
        if self.cut:
            return self
        passed = [v.as_sent or v if isinstance(v, Rejection) else v for v in self.verdicts]
        return replace(self, verdicts=passed) if passed != list(self.verdicts) else self

    def rejected(self, reason: Reason, message: str) -> "Judgement":
        return replace(self, verdicts=[Rejection(None, "", reason, message)])

    def without_answer(self) -> "Judgement":
        return self.rejected("no_answer", NO_ANSWER)

    def saying(self, text: str) -> "Judgement":
        """Return it with other prose, unless a stream has shown its own."""
        return self if self.live else replace(self, reply=replace(self.reply, text=text))

    @property
    def mode(self) -> str:
        return "native" if self.request.native_tools else "prompt"


def one_for_each_call(verdict: Verdict) -> Sequence[Verdict]:
    if isinstance(verdict, Call) or verdict.args is not None:
        return [verdict]
    names = guess_names(verdict.raw)
    if verdict.reason == "cut_off":  # Often a loop, whose copies must not be asked for again.
        names = [*dict.fromkeys(names)]
    is_its_list = names[:1] == [verdict.name]  # and not one among its arguments
    return [replace(verdict, name=name) for name in names] if is_its_list else [verdict]
