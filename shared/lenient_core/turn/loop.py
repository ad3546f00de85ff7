"""One turn, as a generator with no I/O.

It yields each probe and `Attempt` for a driver to carry out, the events that the user may see, and
last the `Outcome`. For each model it goes round: compose, send, judge, decide.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from typing import NamedTuple

from lenient_core import guards
from lenient_core.events import Discard, Event
from lenient_core.guards.conversation import Conversation
from lenient_core.models.failures import Failure, failure_of
from lenient_core.models.profile import Profile
from lenient_core.models.protocols import Client
from lenient_core.options import Options
from lenient_core.prompt import history
from lenient_core.tools.catalog import tools_of
from lenient_core.turn.attempt import Attempt
from lenient_core.turn.judge import Judge
from lenient_core.turn.judgement import Judgement
from lenient_core.turn.learning import Known
from lenient_core.turn.memory import Memory
from lenient_core.turn.outcome import Account
from lenient_core.turn.phases import Phases
from lenient_core.turn.policy import Again, Raise, Rules, Stand, State, decide
from lenient_core.turn.probe_round import ProbeRound
from lenient_core.turn.requests import Composer
from lenient_core.turn.step_down import Leeway, Shape, Step
from lenient_core.turn.task import Outcome, Request, Task
from lenient_core.turn.typos import warn_of_typos

Work = ProbeRound | Attempt | Event | Outcome


class _Basis(NamedTuple):
    """What stays the same over a turn's requests to one model."""

    task: Task
    options: Options
    profile: Profile
    conversation: Conversation
    phases: Phases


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
        self._account = Account(task, options, trace, streaming=streaming)
        self._first = memory.known(clients[0](), options.family)

    def probes(self) -> Generator[ProbeRound, None, None]:
        """Yield the probes alone, for an adapter that wants them before `plain_request`."""
        yield from self._first.learn(fallback=False) if self._options.probe else ()

    def plain_request(self) -> Request | None:
        """Return the request to pass straight through, if no tool may be called."""
        profile = self._first.profile
        if Phases.of(self._task, frontier=profile.frontier).work.allowed:
            return None
        state = self._start(profile, self._first.steps(self._task))
        composer = Composer(*self._basis(profile), state, self._memory)
        return replace(composer.plain(), streamed=self._streaming)

    def __iter__(self) -> Generator[Work, None, None]:
        options, catalog = self._options, self._task.catalog
        if self._memory.is_new((warn_of_typos, catalog.fingerprint, id(options))):
            warn_of_typos(options, catalog)
        yield from self.probes()
        basis = self._basis(self._first.profile)
        judged = yield from self._ask(self._first, basis, fallback=False)
        if isinstance(judged, Raise):
            raise judged.error
        if judged.rejections and self._clients[1:] and not judged.filtered:
            judged, basis = (yield from self._fall_back()) or (judged, basis)
        yield from self._account.conclude(judged.passed_on(), basis.profile, basis.phases)

    def _fall_back(self) -> Generator[Work, None, tuple[Judgement, _Basis] | None]:
        """Give the turn to the second model. If that is down, the first one's reply stands."""
        self._account.retry("fallback")
        try:
            known = self._memory.known(self._clients[1](), self._options.family)
        except Exception as error:  # A client may ask its server in order to describe itself.
            self._account.failed("fallback", failure_of(error, constrained=False))
            return None
        yield from known.learn(fallback=True) if self._options.probe else ()
        basis = self._basis(known.profile)
        judged = yield from self._ask(known, basis, fallback=True)
        if isinstance(judged, Raise):
            self._account.failed("fallback", failure_of(judged.error, constrained=False))
            return None
        return judged, basis

    def _ask(
        self, known: Known, basis: _Basis, *, fallback: bool
    ) -> Generator[Work, None, Judgement | Raise]:
        """Ask one model until a reply stands."""
        account, remembered, facts = self._account, known.steps(self._task), known.facts()
        state, rules = self._start(basis.profile, remembered), self._rules(basis)
        taken: list[tuple[Step, Failure]] = []  # since the last request that worked
        account.begin(basis.conversation, [step.name for step in remembered])
        while True:
            composer = Composer(*basis, state, self._memory, account.has_just_invented)
            judge = Judge(*basis, state, self._guards(basis.profile))
            attempt = self._attempt(composer, judge, fallback=fallback)
            yield attempt
            judged = yield from judge.judge(attempt, composer.note)
            account.add(judged, basis.profile)
            if not judged.failure:
                known.replied(self._task, attempt.request, rules.leeway, taken, facts)
                taken = []
            decision = decide(state, judged, rules)
            runs_as_shown = decision == Stand(judged) and not (judged.rejections or judged.ignored)
            if attempt.reading.previewed and not runs_as_shown:
                yield from attempt.visible([Discard()])
            account.decided(state, judged, decision)
            if not isinstance(decision, Again):
                if judged.failure:
                    known.failed(judged.failure)
                return decision if isinstance(decision, Raise) else decision.judgement
            state = decision.state
            taken += [(step, judged.failure) for step in decision.steps if judged.failure]

    def _attempt(self, composer: Composer, judge: Judge, *, fallback: bool) -> Attempt:
        account, state, phases = self._account, composer.state, composer.phases
        streamed = self._streaming or self._options.previews
        request = replace(composer.request(), fallback=fallback, streamed=streamed)
        account.check_size(request, composer.instructions, composer.profile)
        # A stream cannot take prose back. So a reply is held if it may not be prose, may give way
        # to another, may echo us, or may repeat what has been shown.
        no_prose = phases.work.forced or phases.answer or request.constraint
        may_give_way = not guards.KEEP_THE_ANSWER.issuperset(map(guards.name_of, judge.guards))
        is_second = state.rejected or state.doubted or account.has_shown
        held = self._options.hold_text or no_prose or may_give_way or is_second
        reading = judge.reading(request)
        live = self._streaming and not held
        return Attempt(request, reading, account.notify, live=live, streaming=self._streaming)

    def _guards(self, profile: Profile) -> list[guards.Guard]:
        return guards.chosen(self._options.guards, () if profile.frontier else guards.DEFAULT)

    def _basis(self, profile: Profile) -> _Basis:
        task, wording = self._task, profile.family.wording
        phases = Phases.of(task, frontier=profile.frontier)
        tools = {name: tools_of(task.catalog)[name] for name in phases.work.allowed}
        messages = history.cleaned(task.messages, task.catalog, wording)
        conversation = Conversation(messages, tools, wording)
        phases = phases.under(self._guards(profile), conversation, task)
        return _Basis(task, self._options, profile, conversation, phases)

    def _start(self, profile: Profile, remembered: Sequence[Step]) -> State:
        mode, task = self._options.tool_mode, self._task
        if mode == "native" and not profile.client.takes_tools:
            raise ValueError(
                f"tool_mode is 'native', but {profile.client.model} has no tool support. "
                "Use 'auto' or 'prompt'."
            )
        supported = profile.client.takes_tools and profile.shows_tools
        shape = Shape(
            native=mode == "native" or (mode == "auto" and supported),
            own_form=not profile.own_parser,
            system_role=profile.system_role,
        )
        ours_to_set = not task.response_format or (task.output.as_text and not profile.frontier)
        return State(
            shape.after(remembered),
            may_constrain=self._options.constrain and ours_to_set,
            # The framework's own request quotes the answer, which may be a refusal.
            draft="" if task.output.may_decline and not profile.frontier else None,
        )

    def _rules(self, basis: _Basis) -> Rules:
        task, options, profile, _, phases = basis
        chooses = (
            bool(task.choice.forced or task.choice.spelling != "mode" or phases.goal)
            or not task.parallel
        )
        leeway = Leeway(
            leave_native=options.tool_mode == "auto",
            has_choice=chooses and profile.client.protocol.takes_choice,
            own_parsers=profile.server.own_parsers and profile.found.own_parser is None,
            grammar=options.constrain and bool(profile.constraint({"anyOf": []})),
        )
        answer_tools = () if profile.frontier or phases.goal else task.answer_tools
        return Rules(
            options.max_retries, profile.frontier, answer_tools, bool(phases.answer), leeway
        )
