"""Composes the requests of one turn for one model."""

from dataclasses import dataclass

from lenient_core.options import Options
from lenient_core.reading import Verdict
from lenient_core.repair.catalog import tools_of
from lenient_core.repair.check import TEXT_ID
from lenient_core.repair.schema import Json
from lenient_core.turn import corrections, history, prompt
from lenient_core.turn.choice import Choice
from lenient_core.turn.exchange import Message, Request, Task
from lenient_core.turn.models import Memo, Model


@dataclass(slots=True)
class Setback:
    """The attempt before this one."""

    verdicts: list[Verdict]
    prose: str
    truncated: bool
    repeated: bool  # it was a retry itself


class Composer:
    def __init__(
        self, task: Task, choice: Choice, options: Options, model: Model, memo: Memo, fallback: bool
    ) -> None:
        self.model = model
        self._task = task
        self._choice = choice
        self._options = options
        self._memo = memo
        self._fallback = fallback
        self._messages = history.cleaned(task.messages, task.catalog)
        self.results = history.results_in(self._messages)
        self.names = prompt.shown_names(task.catalog, options)
        supported = model.native_tools and not self.has_refused("tools")
        self.native = options.tool_mode == "native" or (options.tool_mode == "auto" and supported)
        if self.native and not model.native_tools:
            raise ValueError(
                f"tool_mode is 'native', but {model.name} has no tool support. "
                "Use 'auto' or 'prompt'."
            )

    def has_refused(self, what: str) -> bool:
        return (self.model.provider, self.model.name, what) in self._memo.refusals

    def note_refusal(self, what: str) -> None:
        self._memo.refusals.add((self.model.provider, self.model.name, what))

    def conversation(self, *, native: bool) -> list[Message]:
        if not native:
            return history.as_text(self._messages, self.names)
        as_text = self._options.replay == "text"
        return history.as_text(
            self._messages, {}, lambda call: as_text and str(call.id).startswith(TEXT_ID)
        )

    def request(
        self, setback: Setback | None, schema: Json | None, *, directive: bool
    ) -> tuple[Request, str]:
        """Return the request, and the correction in it."""
        constraint = self.model.constraint(schema) if schema else {}
        native = self.native and not constraint  # Servers cannot both constrain and parse calls.
        names = {name: name for name in self._task.catalog} if native else self.names
        messages = self.conversation(native=native)
        if instructions := self._instructions(native, names):
            messages = history.with_system_note(messages, instructions)
        after_results = bool(self._messages) and self._messages[-1].role == "tool"
        notes = [corrections.DIRECTIVE] if directive else []
        if setback:
            messages += self._said(setback, names, native=native)
            notes.append(
                corrections.correction(
                    setback.verdicts,
                    self._task.catalog,
                    names,
                    self._choice,
                    truncated=setback.truncated,
                    # Asked again in the same words, a model fails in the same way.
                    native=native and (self.model.is_frontier or not setback.repeated),
                    after_results=after_results,
                    constrained=bool(constraint) and not self._task.schema_output,
                )
            )
        elif self._choice.forced and (not native or self.model.api == "ollama"):
            notes.append(corrections.demand(self._choice, names))
        elif not native and after_results:
            notes.append(corrections.GO_ON)
        note = "\n".join(notes)
        messages = history.with_user_note(messages, note) if note else messages
        return Request(messages, self._fallback, native, constraint), note

    def _instructions(self, native: bool, names: dict[str, str]) -> str:
        catalog = self._task.catalog
        if native:
            wanted = self.model.is_weak if self._options.hint == "auto" else self._options.hint
            return prompt.hint(catalog, self.model) if wanted else ""
        if self._task.schema_output:
            tool = tools_of(catalog)[self._choice.allowed[0]]
            return prompt.object_prompt(tool)
        shown = {name: names[name] for name in self._choice.allowed}
        key = (catalog, *shown.items())
        text = self._memo.kept(key, lambda: prompt.tool_prompt(catalog, shown))
        prompt.warn_if_crowded(text, self.model)
        return text

    @staticmethod
    def _said(setback: Setback, names: dict[str, str], *, native: bool) -> list[Message]:
        """Replay the readable part of the rejected reply, so that the correction has a subject."""
        calls = [
            prompt.written_call(names[verdict.name], verdict.args)
            for verdict in setback.verdicts
            if not native and verdict.name in names and verdict.args is not None
        ]
        text = "\n".join([setback.prose.strip(), *calls]).strip()
        return [Message("assistant", text)] if text and not setback.truncated else []
