"""What is known of one model at one address, which all of a wrapper's conversations share.

It lives for weeks, so one bad moment or one odd conversation must change nothing, and all expires.
"""

import threading
import time
from collections.abc import Generator, Sequence, Set
from typing import Literal, NamedTuple

from lenient_core.models import probes
from lenient_core.models.capabilities import Patch
from lenient_core.models.failures import Failure
from lenient_core.models.families import Family
from lenient_core.models.pages import Probe
from lenient_core.models.protocols import Client
from lenient_core.models.servers import Cause
from lenient_core.models.sources import capabilities_of
from lenient_core.turn.probe_round import ProbeRound
from lenient_core.turn.state import Followup, State
from lenient_core.turn.steps import STEPS, Step
from lenient_core.turn.task import Request, Task

PROBE_SECONDS, FACTS_LAST, STEPS_LAST = 3, 60, 600

_EVERYWHERE = ""


class Fact(NamedTuple):
    kind: Literal["needed", "refused", "accepted"]
    step: str
    scope: str  # where it holds: everywhere, for some tools, or for one opening with those tools


class Learner:
    def __init__(self, client: Client, family: Family | None) -> None:
        self.capabilities = capabilities_of(client, {}, family)
        self._found: Patch = {}  # by the probes
        self._family = family
        self._lock = threading.Lock()
        self._due = float("-inf")  # the time of the next probes
        self._probing: ProbeRound | None = None  # the latest ones
        self._patience: float = PROBE_SECONDS  # how long turns may yet wait for them
        self._unsettled = 0  # how many times in a row the probes have left something open
        self._until: dict[Fact, float] = {}

    def learn(self, *, fallback: bool) -> Generator[ProbeRound, None, None]:
        """Probe if that is due. Turns that begin meanwhile wait, unless they have earlier facts."""
        with self._lock:
            now, latest = time.monotonic(), self._probing
            if latest and latest.was_left_behind:
                self._patience -= latest.age
                self._due = min(self._due, now) if self._patience > 0 else self._due
                latest = self._probing = None
            if is_due := now >= self._due and not (latest and latest.is_under_way):
                self._due = now + FACTS_LAST
                latest = self._probing = ProbeRound(self._probe(), self._patience, fallback)
        if latest and latest.is_under_way and (is_due or not self._found):
            yield latest

    def facts(self) -> set[Fact]:
        with self._lock:
            now = time.monotonic()
            return {fact for fact, until in self._until.items() if until > now}

    def steps(self, task: Task) -> list[Step]:
        """Return the steps down that the server is known to need for this task."""
        scopes = (_EVERYWHERE, task.catalog.fingerprint, _opening(task))
        needed = {f.step for f in self.facts() if f.kind == "needed" and f.scope in scopes}
        return [step for step in STEPS if step.name in needed]

    def replied(
        self, state: State, request: Request, refused: Sequence[Followup], earlier: Set[Fact]
    ) -> None:
        """Take note of a request that has worked, and of the refusals that led to it.

        `earlier` is what was known as the turn began, so that one bad moment counts once.
        """
        with self._lock:
            now, task = time.monotonic(), state.task
            if self._unsettled == 1 and self._is_prompt():
                self._due = float("-inf")  # The server is up now, and its model is loaded.
            self._until = {key: until for key, until in self._until.items() if until > now}
            for step, failure in ((s, each.after.failure) for each in refused for s in each.steps):
                if fact := failure and self._evidence(step.name, failure, task, earlier):
                    self._until[fact] = now + STEPS_LAST
            for step in STEPS:
                if step.helps(request, Cause.UNKNOWN, state.can):  # It has what the step drops.
                    self._until[Fact("accepted", step.name, task.catalog.fingerprint)] = (
                        now + STEPS_LAST
                    )

    def failed(self, failure: Failure) -> None:
        """After an outage, another model may be running."""
        if self._is_prompt() and (failure.outage or not self._found):
            self._due = float("-inf")

    def _evidence(self, step: str, failure: Failure, task: Task, earlier: Set[Fact]) -> Fact | None:
        """A refusal in unknown words counts if it comes again for a minimal conversation."""
        cause, tools, opening = failure.cause, task.catalog.fingerprint, _opening(task)
        if cause in (Cause.TOOLS, Cause.CHOICE) or (cause is Cause.SYSTEM and _is_minimal(task)):
            return Fact("needed", step, _EVERYWHERE)
        if failure.outage or cause is Cause.REPLY:
            return None
        if cause is Cause.CONSTRAINT:
            return Fact("needed", step, tools)
        if not _is_minimal(task) or Fact("accepted", step, tools) in self._until:
            return None
        refused = {f.scope for f in earlier if f[:2] == ("refused", step) and tools in f.scope}
        if not refused:
            return Fact("refused", step, opening)
        return Fact("needed", step, opening if refused == {opening} else tools)

    def _is_prompt(self) -> bool:
        """A server whose pages hang is asked again only when that is due anyway."""
        return self._patience > 0 and not (self._probing and self._probing.is_under_way)

    def _probe(self) -> Generator[Probe, None, None]:
        client, old, start = self.capabilities.client, self._found, time.monotonic()
        asking, failed = probes.ask(client), None
        try:
            while True:
                probe = next(asking)
                if failed is None:  # After one failure, no more is asked.
                    yield probe
                    failed = probe if probe.page is None else None
        except StopIteration as end:
            found: Patch = end.value
        is_lost = old and (failed or not (found or self._unsettled))
        # A server that is slow to answer is not waited for, or asked again before that is due.
        is_slow = time.monotonic() - start >= PROBE_SECONDS or (failed and failed.timed_out)
        self._patience = 0 if is_slow else PROBE_SECONDS
        is_open = failed or is_lost or found.get("unloaded")
        self._unsettled = self._unsettled + 1 if is_open else 0
        if is_lost:
            return
        if old and _identity(old) != _identity(found):
            self._until = {}
        self._found, self.capabilities = found, capabilities_of(client, found, self._family)


def _is_minimal(task: Task) -> bool:
    roles = [message.role for message in task.messages]
    return roles in (["user"], ["system", "user"]) and not task.messages[-1].media


def _opening(task: Task) -> str:
    first = next((message.text for message in task.messages if message.role == "user"), "")
    return f"{task.catalog.fingerprint} {hash(first)}"


def _identity(found: Patch) -> object:
    return [*map(found.get, ("server", "model", "template", "shows_tools"))]
