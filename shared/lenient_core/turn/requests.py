"""Composes the next request from the state of the turn."""

from functools import cached_property, partial
from typing import Literal

from lenient_core.events import Rejection
from lenient_core.messages import Message
from lenient_core.prompt import call_formats, history, instructions, templates
from lenient_core.prompt.call_formats import Called, CallFormat
from lenient_core.prompt.corrections import Corrector
from lenient_core.prompt.escaping import inert, sendable
from lenient_core.prompt.listing import describe
from lenient_core.tools.catalog import tools_of
from lenient_core.tools.check import TEXT_ID
from lenient_core.tools.schema import Json
from lenient_core.turn import fitting
from lenient_core.turn.constraints import call_or_answer_schema, call_schema, data_or_none_schema
from lenient_core.turn.judgement import Judgement
from lenient_core.turn.leads import lead
from lenient_core.turn.memory import Memory
from lenient_core.turn.state import State
from lenient_core.turn.task import Request


class Composer:
    def __init__(self, state: State, memory: Memory, warn_of_invention: bool = False) -> None:
        self.state, self.task, self.options, self.can = state, state.task, state.options, state.can
        self.conversation, self.phases = state.conversation, state.phases
        self._memory = memory
        self._warn_of_invention = warn_of_invention
        self._words = state.can.family.wording
        # The schema of an answer in text is no tool to offer.
        self._choice = self.phases.work if self.task.output.as_text else self.phases.accepted

    def plain(self) -> Request:
        """Return the request of a turn in which no tool may be called."""
        messages = self._history([], native=self.can.shows_tools)
        offered = self.task.server_tools and not len(self.task.catalog)
        return Request(messages, tools=() if offered else None)

    def request(self) -> Request:
        can, task = self.can, self.task
        messages = self._history(self.said, native=self._native)
        messages = fitting.with_system_text(messages, self.instructions, can)
        if self.note:
            note = inert(sendable(self.note), but=self._form.form)  # It may quote the model.
            after_tool = can.user_after_tool and not self._keeps_reasoning
            messages = history.with_user_note(messages, note, after_tool=after_tool)
        worded_by_us = not (self._native or self._as_asked) or bool(self.state.asked)
        tools, choice = self._offer() if self._native else (None, None)
        narrows = task.choice.forced or task.choice.spelling != "mode" or self.phases.goal
        return Request(
            messages,
            tools=tools,
            choice=choice,
            narrows_choice=bool(narrows or not task.parallel) and can.client.protocol.takes_choice,
            constraint=self._constraint,
            reasoning_off={} if can.may_reason else can.reasoning_off,
            callers_format=(can.holds_format and bool(task.output.fields))
            or not task.output.as_text,
            unpenalised=worded_by_us and can.client.protocol.sets_penalty and not can.own_penalty,
        )

    @cached_property
    def instructions(self) -> str:
        """What is added to the system message."""
        if not self._choice.allowed:
            return ""
        about_tools, answer = self._about_tools(), self.phases.answer
        if not (answer and self.task.output.as_text) or self.phases.formatting:
            return about_tools
        # As a constraint, the caller's format would keep the model from calling its tools.
        fields = self._fields(answer.allowed[0])
        final = self._words.final_object.format(listing=fields)
        return f"{about_tools}\n\n{final}".strip()

    def _about_tools(self) -> str:
        catalog, family = self.task.catalog, self.can.family
        if self._native:
            return self._about_native_tools()
        if self._object:
            fields, is_told = self._fields(self._object), self.phases.draft or self._as_asked
            return "" if is_told else family.wording.object.format(listing=fields)
        # The examples ask for a call, so they do not follow a result.
        by_example = self.can.tiny and not self.conversation.latest
        is_short = self.can.signatures or (self.can.tiny and family.listing == "json")
        listing = "signatures" if is_short else family.listing
        listed = self._memory.kept(
            (catalog, listing, *self._names.items()),
            lambda: "\n".join(
                instructions.listed(tools_of(catalog)[name], shown, listing)
                for name, shown in self._names.items()
            ),
        )
        if by_example:
            return instructions.taught(family.wording.tools_by_example, listed, self._form)
        return instructions.taught(family.wording.tools, listed, self._form_for_all_sizes)

    def _about_native_tools(self) -> str:
        family, messages = self.can.family, self.conversation.messages
        if not (hint := self.options.hint):
            return ""
        displaced = messages and messages[0].role == "system"
        lines = [family.wording.how_to_call.format()] if displaced else []
        if (hint is True or family.hint) and self.can.hints:
            catalog, stripped = self.task.catalog, self.can.client.protocol.strips_schemas
            allowed = self._choice.allowed
            hinted = partial(instructions.hint, catalog, allowed, family.wording, stripped=stripped)
            lines.append(self._memory.kept((catalog, allowed, family.wording, stripped), hinted))
        return "\n".join(lines).strip()

    @cached_property
    def note(self) -> str:
        """What is added at the end of the conversation, in the user's voice."""
        if not self._choice.allowed:
            return ""
        words = self._words
        notes = [words.no_inventing.format()] if self._warn_of_invention else []
        notes += [words.left_out.format(**entry) for entry in self.conversation.not_run]
        notes += self._on_the_last_reply() or self._on_the_next_step()
        if self.can.json_only and self._constraint and not self._choice.forced:
            notes.append(words.call_or_answer.format())
        return "\n".join(notes)

    def _on_the_last_reply(self) -> list[str]:
        asked = self.state.asked
        if self.phases.formatting and self._object:
            faults = asked.after.rejections if asked else ()
            return [
                *(each.message for each in faults if each.reason != "no_call"),
                self._words.answer_as_object.format(listing=self._fields(self._object)),
                self._words.no_data.format(),
            ]
        return [asked.note(self._corrector)] if asked and asked.note else []

    def _on_the_next_step(self) -> list[str]:
        if self._choice.forced and not self._server_forces:
            return [] if self._object and not self._native else [self._corrector.demand()]
        return self._after_results() if self.conversation.latest else []

    # What is asked for.

    @cached_property
    def _object(self) -> str | None:
        """The answer tool whose bare arguments are asked for, and not a call to it."""
        task, name = self.task, self._choice.only_tool
        wanted = task.output.as_text or self.phases.formatting
        return name if wanted and name in task.answer_tools else None

    @property
    def _as_asked(self) -> bool:
        """Whether the request is the bare client's own, for an answer with no tools beside it."""
        is_first = not (self.phases.formatting or self.state.rejected)
        is_taken = self.can.constraints and not self.can.server.constraint
        return bool(self._object and self.task.output.fields and is_first and is_taken)

    def _fields(self, name: str) -> str:
        return describe(tools_of(self.task.catalog)[name], name)

    @cached_property
    def _constraint(self) -> Json:
        task = self.task
        if self._as_asked:
            return dict(task.output.fields)
        is_callers = task.response_format and (self.can.holds_format or not task.output.as_text)
        is_freed = any(followup.frees for followup in self.state.followups)
        schema = None if is_callers or is_freed else self._schema()
        return self.can.constraint(schema) if schema else {}

    def _schema(self) -> Json | None:
        """Return what to hold the reply to, in the few cases where that is safe."""
        catalog, can, names = self.task.catalog, self.can, self._shown_names
        asked, formatting = self.state.asked, self.phases.formatting
        if self._object:
            schema = tools_of(catalog)[self._object].schema.node
            return data_or_none_schema(schema) if formatting else schema
        names = {name: names[name] for name in names if name not in self.phases.blocked} or names
        by_grammar = asked or formatting or can.json_only or can.client.protocol.forces_by_grammar
        if self._choice.forced and by_grammar:
            several = self.task.parallel and not formatting
            return call_schema(catalog, names, count=None if several else 1)
        if can.json_only:
            return call_or_answer_schema(catalog, names)
        name, count = asked.calls if asked and asked.calls else ("", 0)
        # A constrained request is all text, so it would lose the reasoning.
        is_too_soon = name and self._keeps_reasoning and self.state.count("retry") == 1
        if name not in names or is_too_soon:
            return None
        return call_schema(catalog, {name: names[name]}, count=count)

    # How it is asked.

    @cached_property
    def _native(self) -> bool:
        # Servers cannot both constrain a reply and parse its calls.
        if not self.can.shows_tools or self._constraint or self._object:
            return False
        # Some templates show the tools only in a last user message, under a demand for a call.
        is_later = self.conversation.latest or self.state.doubted
        return self.can.tools_after_results or self.can.stays_native or not is_later

    @property
    def offered(self) -> tuple[str, ...]:
        """The tools that are handed to the server."""
        return self._offer()[0] if self._choice.allowed and self._native else ()

    def _offer(self) -> tuple[tuple[str, ...], Literal["given", "required"] | None]:
        """Return the tools and the choice to send. A server that cannot narrow them gets fewer."""
        choice, can, task = self._choice, self.can, self.task
        understood = {"mode": True, "name": can.server.named_choice, "list": can.listed_choice}
        if not self.can.tool_choice:
            return choice.allowed, None
        if understood[choice.spelling] and not (self.phases.answer or self.phases.goal):
            unbound = task.answer_tools if task.output.as_text else ()
            return tuple(name for name in task.catalog if name not in unbound), "given"
        return choice.allowed, "required" if choice.forced else None

    @property
    def _server_forces(self) -> bool:
        takes_choice = self.can.client.protocol.takes_choice and self.can.tool_choice
        return self._native and takes_choice

    @cached_property
    def _shown_names(self) -> dict[str, str]:
        """The allowed tools' names in a prompt of ours."""
        return {name: self._renamed.get(name, name) for name in self._choice.allowed}

    @cached_property
    def _renamed(self) -> dict[str, str]:
        return {} if self.options.exact else instructions.shown_names(self.task.catalog)

    @property
    def _names(self) -> dict[str, str]:
        return {name: name for name in self._choice.allowed} if self._native else self._shown_names

    @property
    def _form_for_all_sizes(self) -> CallFormat:
        form = self.can.family.call_format
        if not self.can.own_form:
            return call_formats.NEUTRAL
        needs_marker = self.options.unmarked is False or self.options.exact
        return call_formats.PLAIN if form.strippable and needs_marker else form

    @property
    def _form(self) -> CallFormat:
        form = self._form_for_all_sizes
        return call_formats.TINY if self.can.tiny and form is call_formats.PLAIN else form

    @property
    def _corrector(self) -> Corrector:
        # Asked again in the same words, a model fails in the same way.
        natively = self._native and (self.can.calls_natively or self.state.count("retry") < 2)
        return Corrector(
            self._words,
            self.task.catalog,
            self._names,
            forced=self._choice.forced,
            goal=self.phases.goal,
            after_results=bool(self.conversation.latest),
            form=None if natively else self._form.form,
            constrained=bool(self._constraint) and not self._object,
        )

    def _after_results(self) -> list[str]:
        family, conversation = self.can.family, self.conversation
        words, last = family.wording, conversation.latest[-1]
        if (due := conversation.due) and due in self._names:
            return [words.due.format(name=self._names[due])]
        if led := family.leads and lead(conversation, self._names):
            return [led]
        # After every error, this note would keep a loop going.
        before = [each for each in conversation.earlier if each.name == last.name][-1:]
        newly_failed = conversation.failed(last) and not any(map(conversation.failed, before))
        if words.go_on_after_error and conversation.reads(last) and newly_failed:
            return [words.go_on_after_error.format()]
        if self._native:
            return []
        found = conversation.reads(last) and not conversation.came_to_nothing(last)
        is_first = found and not conversation.earlier
        return [(words.go_on if is_first else words.go_on_later or words.go_on).format()]

    # What has been said.

    @cached_property
    def _keeps_reasoning(self) -> bool:
        """Whether a tool loop has reasoning, which most templates drop once a user speaks."""
        earlier, messages = self.state.asked and self.state.asked.after, self.conversation.messages
        if not (self.can.shows_tools and fitting.carries_reasoning(self.can)):
            return False
        is_new = earlier and earlier.verdicts and earlier.reply.reasoning
        return bool(is_new) or any(m.reasoning and m.calls for m in templates.tool_loop(messages))

    def _history(self, said: list[Message], *, native: bool) -> list[Message]:
        messages = [*self.state.messages, *said]
        if not self.conversation.results and not any(message.calls for message in messages):
            return messages
        if not native:
            form = call_formats.IN_WORDS if self.can.family.copies_calls else self._form
            return history.as_text(messages, form, self._renamed)
        if self.options.replay == "text":
            messages = history.as_text(
                messages, self._form, {}, lambda call: str(call.id).startswith(TEXT_ID)
            )
        return fitting.native_calls(messages, self.can)

    @cached_property
    def said(self) -> list[Message]:
        """Show the model the reply that the note is about, so that it need not write it anew."""
        if self.phases.formatting:
            return [Message("assistant", sendable(self.phases.draft))] if self.phases.draft else []
        asked = self.state.asked
        return self._replayed(asked.after) if asked and self.can.replays else []

    def _replayed(self, earlier: Judgement) -> list[Message]:
        calls, unread = _attempted(earlier, self._names)
        prose = "" if earlier.truncated else sendable(earlier.reply.text.strip())
        if self._native and self._keeps_reasoning and calls and not unread:
            wording = self._words
            return history.as_step(prose, sendable(earlier.reply.reasoning), calls, wording)
        count = sum(len(message.calls) for message in self.conversation.messages)
        written = self._form.write([(name, inert(args)) for name, args in calls], count)
        text = "\n".join(filter(None, [prose, written, *unread]))
        return [Message("assistant", text)] if text else []


def _attempted(earlier: Judgement, names: dict[str, str]) -> tuple[list[Called], list[str]]:
    """Return a reply's calls, and the text of those that could not be read."""
    named = [(names.get(v.name, v.name), v) for v in earlier.verdicts if v.name]
    unread = [
        sendable(each.raw)
        for _, each in named
        if isinstance(each, Rejection) and each.reason == "syntax" and each.args is None
    ]
    return [
        (sendable(name), sendable(each.args)) for name, each in named if isinstance(each.args, dict)
    ], unread
