"""One turn, as a generator with no I/O.

It yields each `Probe` and `Attempt` for a driver to carry out, the events that the user may see,
and last the `Outcome`. For each model it goes round: compose, send, judge, decide.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace

from lenient_core.conversation import Conversation
from lenient_core.events import Discard, Event
from lenient_core.guards.answers import declines
from lenient_core.messages import Outcome, Request, Task
from lenient_core.options import Options
from lenient_core.profiles import probes
from lenient_core.profiles.probes import Findings, Probe
from lenient_core.profiles.profile import Profile, profile_of
from lenient_core.profiles.protocols import Client
from lenient_core.profiles.servers import Cause
from lenient_core.prompting import history
from lenient_core.repair.catalog import tools_of
from lenient_core.turn.attempt import Attempt
from lenient_core.turn.choice import Phases
from lenient_core.turn.judge import Judge
from lenient_core.turn.judgement import Judgement
from lenient_core.turn.memory import Known, Memory
from lenient_core.turn.outcome import Account
from lenient_core.turn.policy import Again, Raise, Rules, Stand, State, decide
from lenient_core.turn.requests import Composer
from lenient_core.turn.step_down import Leeway, Shape, Step

Work = Probe | Attempt | Event | Outcome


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
        self.on_fallback = False
        self._first = memory.known(clients[0](), options.family)

    def plain_request(self) -> Request | None:
        """Return the request to pass straight through, if no tool may be called."""
        profile = self._first.profile
        phases = Phases.of(self._task, frontier=profile.frontier)
        if phases.work.allowed:
            return None
        conversation, state = self._conversation(profile, phases), self._start(self._first)
        composer = Composer(
            self._task, self._options, profile, conversation, phases, state, self._memory
        )
        return replace(composer.plain(), streamed=self._streaming)

    def __iter__(self) -> Generator[Work, None, None]:
        known = self._first
        judged = yield from self._ask(known)
        if judged.rejections and self._clients[1:]:
            self._account.retry("fallback")
            self.on_fallback = True
            known = self._memory.known(self._clients[1](), self._options.family)
            judged = yield from self._ask(known)
        yield from self._account.conclude(judged, known.profile)

    def _ask(self, known: Known) -> Generator[Work, None, Judgement]:
        """Ask one model until a reply stands."""
        yield from self._learn(known)
        task, options, profile, account = self._task, self._options, known.profile, self._account
        phases = Phases.of(task, frontier=profile.frontier)
        conversation, rules = self._conversation(profile, phases), self._rules(profile, phases)
        if task.draft and declines(task.draft, conversation):
            raise account.refusal(task.draft, profile)
        state, guessed = self._start(known), False
        on_trial: list[Step] = []  # to be remembered once a request has worked
        account.begin(conversation, remembered=list(known.steps))
        while True:
            about = (task, options, profile, conversation, phases, state)
            composer = Composer(*about, self._memory, account.has_just_invented)
            judge = Judge(*about)
            attempt = self._attempt(composer, judge)
            yield attempt
            judged = yield from judge.judge(attempt, composer.note)
            account.add(judged, profile)
            if not judged.failure:
                known.steps, on_trial = known.steps | {step.name: step for step in on_trial}, []
            decision = decide(state, judged, rules)
            runs_as_shown = decision == Stand(judged) and not (judged.rejections or judged.ignored)
            if attempt.reading.previewed and not runs_as_shown:
                yield from attempt.visible([Discard()])
            if not (isinstance(decision, Again) and decision.step):
                account.doubted(judged)
            if isinstance(decision, Stand):
                return decision.judgement
            if isinstance(decision, Raise):
                known.asked &= profile.found != Findings()  # The server may have been down.
                raise decision.error
            state = decision.state
            if decision.step:
                account.stepped_down(decision.step.name, judged.failure)
            if decision.step and judged.failure and judged.failure.lasting:
                # A step taken on a guess that was refused in turn may not have been needed.
                on_trial = [*(on_trial[:-1] if guessed else on_trial), decision.step]
                guessed = judged.failure.cause is Cause.UNKNOWN
            if decision.reason != "refused":
                account.retry(decision.reason)

    def _attempt(self, composer: Composer, judge: Judge) -> Attempt:
        account, state = self._account, composer.state
        streamed = self._streaming or self._options.previews
        request = replace(composer.request(), fallback=self.on_fallback, streamed=streamed)
        account.check_size(request, composer.instructions, composer.profile)
        # A reply is held back if it may not be prose, may echo us, or may give way to the first.
        no_prose = composer.phases.work.forced or composer.phases.answer or request.constraint
        held = self._options.hold_text or no_prose or state.rejected or state.doubted
        reading = judge.reading(
            constrained=bool(request.constraint), callers_format=request.callers_format
        )
        lead_in = account.lead_in if self._streaming and not held else None
        return Attempt(request, reading, account.notify, lead_in, streaming=self._streaming)

    def _learn(self, known: Known) -> Generator[Probe, None, None]:
        client, found = known.profile.client, known.profile.found
        if not self._options.probe or (known.asked and found.loaded):
            return
        if known.asked:  # The last turn has loaded the model.
            found = yield from probes.context_in_use(client.url or "", client.model, found)
            found = replace(found, loaded=True)
        else:
            found = yield from probes.ask(client)
        known.profile, known.asked = profile_of(client, found, self._options.family), True

    def _conversation(self, profile: Profile, phases: Phases) -> Conversation:
        catalog, wording = self._task.catalog, profile.family.wording
        tools = {name: tools_of(catalog)[name] for name in phases.work.allowed}
        return Conversation(history.cleaned(self._task.messages, catalog, wording), tools, wording)

    def _start(self, known: Known) -> State:
        profile, mode, task = known.profile, self._options.tool_mode, self._task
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
        for step in known.steps.values():
            shape = step.applied(shape)
        ours_to_set = not task.response_format or (task.answer_as_text and not profile.frontier)
        return State(shape, may_constrain=self._options.constrain and ours_to_set)

    def _rules(self, profile: Profile, phases: Phases) -> Rules:
        task, options = self._task, self._options
        chooses = bool(task.choice) or not task.parallel
        leeway = Leeway(
            leave_native=options.tool_mode == "auto",
            has_choice=chooses and profile.client.protocol.takes_choice,
            own_parsers=profile.server.own_parsers and profile.found.own_parser is None,
            grammar=options.constrain and bool(profile.constraint({"anyOf": []})),
        )
        answer_tools = phases.answer.allowed if phases.answer else ()
        return Rules(
            options.max_retries, profile.frontier, phases.work.forced, answer_tools, leeway
        )
