"""Composes the requests of one turn for one model."""

from lenient_core.messages import Message, Request, Task
from lenient_core.options import Options
from lenient_core.prompting import corrections, history, prompt
from lenient_core.prompting.corrections import Setback
from lenient_core.repair.catalog import tools_of
from lenient_core.repair.check import TEXT_ID
from lenient_core.repair.schema import Json
from lenient_core.turn.choice import Choice
from lenient_core.turn.models import Memo, Model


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
        self._after_results = bool(self._messages) and self._messages[-1].role == "tool"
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
        notes = [corrections.DIRECTIVE] if directive else []
        if setback:
            messages += self._said(setback, names, native=native)
            notes.append(
                corrections.correction(
                    setback,
                    self._task.catalog,
                    names,
                    self._choice,
                    form=self._form(setback, native=native),
                    after_results=self._after_results,
                    constrained=bool(constraint) and not self._task.schema_output,
                )
            )
        elif self._choice.forced and (not native or self.model.api == "ollama"):
            notes.append(corrections.demand(self._choice, names))
        elif not native and self._after_results:
            notes.append(corrections.GO_ON)
        note = "\n".join(notes)
        messages = history.with_user_note(messages, note) if note else messages
        worded_by_us = not native or setback is not None
        unpenalised = worded_by_us and self.model.api == "ollama"
        return Request(messages, self._fallback, native, constraint, unpenalised), note

    def _instructions(self, native: bool, names: dict[str, str]) -> str:
        catalog = self._task.catalog
        if native:
            wanted = self.model.is_weak if self._options.hint == "auto" else self._options.hint
            return prompt.hint(catalog, self.model) if wanted else ""
        if self._task.schema_output:
            tool = tools_of(catalog)[self._choice.allowed[0]]
            return prompt.object_prompt(tool)
        shown = {name: names[name] for name in self._choice.allowed}
        by_example = self.model.is_tiny and not self._after_results  # The examples ask for a call.
        text = self._memo.kept(
            (catalog, by_example, *shown.items()),
            lambda: prompt.tool_prompt(catalog, shown, by_example=by_example),
        )
        prompt.warn_if_crowded(text, self.model)
        return text

    def _form(self, setback: Setback, *, native: bool) -> str | None:
        """Return the text form that a correction asks for, or None to ask for a native call."""
        # Asked again in the same words, a model fails in the same way.
        if native and (self.model.is_frontier or not setback.repeated):
            return None
        return prompt.TINY_FORM if self.model.is_tiny else prompt.FORM

    @staticmethod
    def _said(setback: Setback, names: dict[str, str], *, native: bool) -> list[Message]:
        """Replay the prose of the rejected reply.

        Shown its calls, a small model copies them, faults and all. So they are replayed only once
        a retry without them has failed.
        """
        calls = [
            prompt.written_call(names[verdict.name], verdict.args)
            for verdict in (setback.verdicts if setback.repeated and not native else ())
            if verdict.name in names and verdict.args is not None
        ]
        text = "\n".join([setback.prose.strip(), *calls]).strip()
        return [Message("assistant", text)] if text and not setback.truncated else []
