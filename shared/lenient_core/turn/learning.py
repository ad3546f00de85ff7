"""What is known of one model at one address, which all of a wrapper's conversations share.

It lives for weeks, so one bad moment or one odd conversation must change nothing, and all expires.
"""

import threading
import time
from collections.abc import Generator, Sequence

from lenient_core.models import probes
from lenient_core.models.capabilities import Patch
from lenient_core.models.failures import Failure
from lenient_core.models.families import Family
from lenient_core.models.pages import Probe
from lenient_core.models.protocols import Client
from lenient_core.models.servers import Cause
from lenient_core.models.sources import capabilities_of
from lenient_core.turn.probe_round import ProbeRound
from lenient_core.turn.state import Followup
from lenient_core.turn.steps import STEPS, Step
from lenient_core.turn.task import Task

PROBE_SECONDS, FACTS_LAST, STEPS_LAST = 3, 60, 600

_EVERYWHERE = ""
_OPENINGS = (["user"], ["system", "user"])  # Later, a system message may only be misplaced.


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
        self._until: dict[tuple[str, str], float] = {}  # when a step expires, by name and scope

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

    def steps(self, task: Task) -> list[Step]:
        """Return the steps down that the server is known to need for this task."""
        now, scopes, until = time.monotonic(), (_EVERYWHERE, task.catalog.fingerprint), self._until
        needed = {name for (name, scope), end in until.items() if end > now and scope in scopes}
        return [step for step in STEPS if step.name in needed]

    def replied(self, task: Task, refused: Sequence[Followup]) -> None:
        """Take note of a request that has worked, and of the refusals that led to it."""
        with self._lock:
            now = time.monotonic()
            if self._unsettled == 1 and self._is_prompt():
                self._due = float("-inf")  # The server is up now, and its model is loaded.
            until = {key: end for key, end in self._until.items() if end > now}
            for followup in refused:
                if (scope := _scope(followup.after.failure, task)) is not None:
                    until |= {(step.name, scope): now + STEPS_LAST for step in followup.steps}
            self._until = until

    def failed(self, failure: Failure) -> None:
        """After an outage, another model may be running."""
        if self._is_prompt() and (failure.outage or not self._found):
            self._due = float("-inf")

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


def _scope(failure: Failure | None, task: Task) -> str | None:
    """Return where a refusal holds: everywhere, or for these tools. Unknown words teach nothing."""
    cause = failure and failure.cause
    roles = [message.role for message in task.messages]
    if cause in (Cause.TOOLS, Cause.CHOICE) or (cause is Cause.SYSTEM and roles in _OPENINGS):
        return _EVERYWHERE
    is_about_tools = failure and not failure.outage and cause in (Cause.CONSTRAINT, Cause.SCHEMA)
    return task.catalog.fingerprint if is_about_tools else None


def _identity(found: Patch) -> object:
    return [*map(found.get, ("server", "model", "template", "shows_tools"))]
