"""One turn, as a generator with no I/O.

It yields each `ProbeRound` and `Attempt` for a driver to carry out, the events that the user may
see, and last the `Outcome`. For each model it goes round: compose, send, judge, decide.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace

from lenient_core.events import Discard, Event
from lenient_core.guards.traits import traits_of
from lenient_core.models.failures import failure_of
from lenient_core.models.protocols import Client
from lenient_core.options import Options
from lenient_core.turn.attempt import Attempt
from lenient_core.turn.context.overflow import Overflow, gives_up, may_shorten
from lenient_core.turn.context.room import is_long
from lenient_core.turn.judge import Judge
from lenient_core.turn.judgement import Judgement
from lenient_core.turn.learning import Learner
from lenient_core.turn.memory import Memory
from lenient_core.turn.outcome import Reporter
from lenient_core.turn.phases import Phases
from lenient_core.turn.policy import what_follows
from lenient_core.turn.probe_round import ProbeRound
from lenient_core.turn.requests import Composer
from lenient_core.turn.state import Followup, State
from lenient_core.turn.task import Outcome, Request, Task
from lenient_core.turn.typos import warn_of_typos

Work = ProbeRound | Attempt | Event | Outcome
Asking = Generator[Work, None, tuple[Judgement | Exception, State]]


class Turn:
    def __init__(
        self,
        task: Task,
        options: Options,
        clients: Sequence[Callable[[], Client]],
        memory: Memory,
        *,
        streaming: bool,
        trace: Callable[[Event], object] | None = None,
    ) -> None:
        """`clients` describe the wrapped model and any fallback, which can take a request.

        `trace` is the framework's own way to tell of an event.
        """
        self._task = task
        self._options = options
        self._clients = clients
        self._memory = memory
        self._streaming = streaming
        self._reporter = Reporter(task, options, trace, streaming=streaming)
        self._first = memory.learner(clients[0](), options.family)

    @property
    def is_plain(self) -> bool:
        """Whether no tool may be called, so that the reply is to pass straight through."""
        return not Phases.of(self._task, self._first.capabilities).work.allowed

    def plain(self, *, probe: bool = False) -> Generator[ProbeRound | Request, None, None]:
        """Yield any probes, and last the request, of a turn that `is_plain`."""
        state = self._start(self._first)
        may_overflow = may_shorten(state) or state.can.trims_silently
        if self._options.probe and (probe or (may_overflow and is_long(state.messages))):
            yield from self._first.learn(fallback=False)
            state = self._start(self._first)
        composer, size = self._composer(state), None
        if may_overflow:
            overflow = Overflow(self._composer, fallback=False)
            composer, size = yield from overflow.fit(state)
        yield replace(composer.plain(), streamed=self._streaming, context_size=size)

    def may_resend(self, request: Request, error: Exception) -> bool:
        """Hear of a plain request's error. If a size of ours has caused it, that is given up."""
        cause = failure_of(error, constrained=False).cause
        return gives_up(request, cause, self._first.capabilities.client)

    def __iter__(self) -> Generator[Work, None, None]:
        options, catalog = self._options, self._task.catalog
        if self._memory.is_new((warn_of_typos, catalog.fingerprint, id(options))):
            warn_of_typos(options, catalog)
        judged, state = yield from self._ask(self._first, fallback=False)
        if isinstance(judged, Exception):
            raise judged
        if judged.rejections and self._clients[1:] and not judged.filtered:
            judged, state = (yield from self._fall_back()) or (judged, state)
        yield from self._reporter.conclude(judged.passed_on(), state)

    def _fall_back(self) -> Generator[Work, None, tuple[Judgement, State] | None]:
        """Give the turn to the second model. If that is down, the first one's reply stands."""
        self._reporter.retry("fallback")
        try:
            learner = self._memory.learner(self._clients[1](), self._options.family)
        except Exception as error:  # A client may ask its server in order to describe itself.
            judged: Judgement | Exception = error
        else:
            judged, state = yield from self._ask(learner, fallback=True)
        if isinstance(judged, Judgement):
            return judged, state
        self._reporter.failed("fallback", failure_of(judged, constrained=False))
        return None

    def _ask(self, learner: Learner, *, fallback: bool) -> Asking:
        """Ask one model until a reply stands. To format an answer is a second run of this loop."""
        yield from learner.learn(fallback=fallback) if self._options.probe else ()
        state, reporter = self._start(learner), self._reporter
        reporter.begin(state, learner.steps(self._task))
        overflow = Overflow(self._composer, fallback=fallback)
        unanswered: list[Followup] = []  # the followups since the last request that worked
        while True:
            composer, size = yield from overflow.fit(state)
            streamed = self._streaming or self._options.previews
            request = replace(
                composer.request(), fallback=fallback, streamed=streamed, context_size=size
            )
            judge = Judge(composer.state)
            yield (attempt := self._attempt(request, judge))
            judged = yield from judge.judge(attempt, composer.note)
            reporter.add(judged)
            overflow.after(judged, state)
            reporter.overflow = overflow.entry
            if not judged.failure:
                learner.replied(self._task, unanswered)
                unanswered = []
            decision = what_follows(state, judged)
            runs_as_shown = decision is judged and not (judged.rejections or judged.ignored)
            if attempt.reading.previewed and not runs_as_shown:
                yield from attempt.visible([Discard()])
            reporter.decided(state, judged, decision)
            if not isinstance(decision, Followup):
                if judged.failure:
                    learner.failed(judged.failure)
                return decision, state
            state = state.after(decision)
            unanswered.append(decision)

    def _start(self, learner: Learner) -> State:
        can = learner.capabilities.patched(*(step.patch for step in learner.steps(self._task)))
        return State.first(self._task, self._options, can)

    def _composer(self, state: State) -> Composer:
        return Composer(state, self._memory, self._reporter.has_just_invented)

    def _attempt(self, request: Request, judge: Judge) -> Attempt:
        reporter, state = self._reporter, judge.state
        # A stream cannot take prose back. So a reply is held if it may not be prose, may give way
        # to another, may echo us, or may repeat what has been shown.
        no_prose = state.phases.work.forced or state.phases.answer or request.constraint
        may_give_way = any(traits_of(guard).may_replace_prose for guard in state.guards)
        is_second = state.asked or reporter.has_shown
        held = self._options.hold_text or no_prose or may_give_way or is_second
        reading = judge.reading(request)
        live = self._streaming and not held
        return Attempt(request, reading, reporter.notify, live=live, streaming=self._streaming)
