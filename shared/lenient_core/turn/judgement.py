"""What one request came to: the frozen value on which the next step is decided."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lenient_core.events import Call, Doubt, Rejection
from lenient_core.messages import Request, Transcript
from lenient_core.profiles.failures import Failure
from lenient_core.reading import Reply, Verdict


@dataclass(frozen=True, slots=True)
class Judgement:
    request: Request
    reply: Reply  # its prose and its reasoning; for its calls, see `verdicts`
    verdicts: Sequence[Verdict] = ()
    transcript: Transcript = field(default_factory=Transcript)
    failure: Failure | None = None  # the request failed, and no reply could be saved
    ignored: Sequence[Rejection] = ()  # calls that are left out, with no retry
    doubts: Sequence[Doubt] = ()
    exact_names: bool = True  # no tool's name needed a repair
    empty: bool = False  # nothing arrived that could be used or corrected
    cut: bool = False  # it is not known to be finished
    truncated: bool = False  # cut by the token limit
    declines: bool = False  # it gives no answer that could be put into a schema
    live: bool = False  # its prose has been shown

    @property
    def rejections(self) -> list[Rejection]:
        return [verdict for verdict in self.verdicts if isinstance(verdict, Rejection)]

    @property
    def calls(self) -> list[Call]:
        return [verdict for verdict in self.verdicts if isinstance(verdict, Call)]

    @property
    def mode(self) -> str:
        return "native" if self.request.native_tools else "prompt"
