"""Judges a reply that has ended."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from lenient_core.events import Call, Doubt, Event, Reason, Rejection, Text
from lenient_core.guards import doubts_about
from lenient_core.guards.order import OnlyAfter
from lenient_core.guards.traits import traits_of
from lenient_core.guards.unclear import unclear
from lenient_core.messages import NativeCall, Transcript
from lenient_core.models.failures import Failure, failure_of
from lenient_core.models.protocols import FILTERED, FINISHED, TOKEN_LIMIT, finish_reason
from lenient_core.models.servers import Cause
from lenient_core.prompt import call_formats, corrections, wording
from lenient_core.prompt.escaping import restored
from lenient_core.reply.reading import DRAFTED, Context, Reading, Verdict, parse
from lenient_core.syntax.dialects import NATIVE
from lenient_core.syntax.lexing.json_values import data_in
from lenient_core.tools.catalog import tools_of
from lenient_core.tools.check import Precedent, new_id
from lenient_core.turn.answers import BARE, answer_in
from lenient_core.turn.attempt import Attempt
from lenient_core.turn.constraints import ANSWER, NO_DATA
from lenient_core.turn.judgement import Judgement
from lenient_core.turn.state import State
from lenient_core.turn.task import Request


class Judge:
    def __init__(self, state: State) -> None:
        self.state, self.task, self.options, self.can = state, state.task, state.options, state.can
        self.conversation, self.phases = state.conversation, state.phases
        self._choice = state.phases.accepted

    def reading(self, request: Request) -> Reading:
        constrained, callers_format = bool(request.constraint), request.callers_format
        options, conversation, state = self.options, self.conversation, self.state
        if constrained:
            options = options.model_copy(update={"unmarked": True, "starts_in_reasoning": False})
        elif (self.task.response_format and callers_format) or (
            options.unmarked == "auto" and self.can.calls_natively
        ):
            options = options.model_copy(update={"unmarked": False})
        doubts = state.doubted.doubts if state.doubted else ()
        context = Context(
            conversation.results,
            frozenset(result.name for result in conversation.recent),
            conversation.request,
            confirming=self._was_told("quoted", "no_call")
            or any(doubt.source is unclear for doubt in doubts),
            constrained=constrained,
            only_tool=(self.phases.answer or self.phases.work).only_tool,
            precedent=Precedent(
                conversation.keys_taken,
                state.rejected.rejections if state.rejected else (),
                partial(self._restored, request),
            ),
            family=self.can.family.name,
        )
        return Reading(self.task.catalog, options, context)

    def judge(self, attempt: Attempt, note: str) -> Generator[Event, None, Judgement]:
        """Yield what is left to show of the reply, and return the judgement."""
        failure = yield from self._recover(attempt)
        reason = finish_reason(attempt.ending.finish_reason)
        signal_due = self.can.client.protocol.signals_finish and not attempt.hung_up
        cut = reason not in FINISHED if reason else signal_due and not attempt.error
        last_events = attempt.reading.finish(truncated=cut or bool(failure))
        yield from () if failure else attempt.visible(last_events)
        conclusion = attempt.reading.conclude(self._with_own_ids(attempt.calls))
        yield from attempt.visible(conclusion.previews)
        reply = conclusion.reply
        transcript = Transcript(
            note, "".join(attempt.written), attempt.calls, attempt.ending, conclusion.invented_from
        )
        judged = Judgement(
            attempt.request,
            replace(reply, reasoning="".join(attempt.reasoning) + reply.reasoning),
            conclusion.verdicts,
            transcript,
            failure,
            exact_names=self._are_exact(conclusion.names_written, conclusion.verdicts),
            cut=cut,
            truncated=reason in TOKEN_LIMIT,
            live=attempt.live,
            settled=attempt.ending.settled or reason in FILTERED,
            filtered=reason in FILTERED,
        )
        if failure:
            lost = [Rejection(None, "", "syntax", wording.UNREADABLE)]
            unshown = sum(len(event.text) for event in last_events if isinstance(event, Text))
            reply = replace(judged.reply, text=reply.text[: len(reply.text) - unshown])
            return replace(judged, reply=reply, verdicts=lost * (failure.cause is Cause.REPLY))
        if judged.settled and not judged.verdicts:
            return judged
        if self.phases.formatting and (why := _only_field(transcript.text, NO_DATA)):
            return judged.saying(why).without_answer()
        if self._only_reasoned(judged):
            return replace(judged.rejected("cut_off", wording.ONLY_REASONED), only_reasoned=True)
        judged = self._with_answer(judged, attempt.reading)
        judged = judged if judged.verdicts else self._without_call(judged, conclusion.unbound)
        judged = self._as_asked(judged.saying(corrections.without_echoes(judged.reply.text, note)))
        return self._with_doubts(self._after_announcement(judged))

    def _only_reasoned(self, judged: Judgement) -> bool:
        reasoned = judged.reply.reasoning or self.can.hides_reasoning
        only_drafts = all(
            isinstance(v, Rejection) and v.reason == "drafted" for v in judged.verdicts
        )
        return bool(judged.truncated and reasoned and only_drafts and not judged.reply.text.strip())

    def _was_told(self, *reasons: Reason) -> bool:
        earlier = self.state.rejected
        return earlier is not None and any(each.reason in reasons for each in earlier.rejections)

    def _recover(self, attempt: Attempt) -> Generator[Event, None, Failure | None]:
        """Read a call that a server's error quotes as the reply. Return a failure that remains.

        Quoted prose is no answer: it stood where the model had begun a call.
        """
        if attempt.error is None:
            return None
        request, tools = attempt.request, tools_of(self.task.catalog).values()
        sent = [f"{each.text} {each.calls}" for each in request.messages]
        sent += [tool.as_json for tool in tools]
        failure = failure_of(
            attempt.error, constrained=bool(request.constraint), sent=" ".join(sent)
        )
        attempt.written.append(failure.reply)
        quoted = parse(failure.reply, self.task.catalog, options=self.options)
        if not (quoted.calls or any(rejection.name for rejection in quoted.rejected)):
            return failure
        yield from attempt.visible(attempt.reading.feed(failure.reply))
        return None

    def _with_own_ids(self, calls: Sequence[NativeCall]) -> list[NativeCall]:
        taken = {None, "", *(result.id for result in self.conversation.results)}
        unique = []
        for call in calls:
            unique.append(replace(call, id=new_id("call_")) if call.id in taken else call)
            taken.add(call.id)
        return unique

    @staticmethod
    def _are_exact(written: Sequence[str | None], verdicts: Sequence[Verdict]) -> bool:
        names = {verdict.name or "" for verdict in verdicts}
        return set(written) <= names | {name.replace(".", "_") for name in names}

    def _with_answer(self, judged: Judgement, reading: Reading) -> Judgement:
        """A reply that is all JSON is the structured answer, unless it calls a tool by name."""
        name = (self.phases.answer or self.phases.work).only_tool
        if name not in self.task.answer_tools or judged.cut or judged.transcript.calls:
            return judged
        if any(call.name != name for call in judged.calls):
            return judged
        tool = tools_of(self.task.catalog)[str(name)]
        for text in (judged.transcript.text, judged.reply.text):  # with and without any reasoning
            verdict = (call := answer_in(text, tool)) and reading.check(call)
            if verdict and (tool.boxed or (isinstance(verdict, Call) and not _is_named(judged))):
                return replace(judged.saying(""), verdicts=[verdict])
        return judged

    def _without_call(self, judged: Judgement, unbound: Sequence[Rejection]) -> Judgement:
        """A reply with no call is an answer, unless there is a reason why it cannot be."""
        text, note = judged.reply.text.strip(), judged.transcript.note
        if judged.transcript.invented_from is not None:
            return judged.rejected("invented_result", wording.INVENTED)
        if corrections.is_echo(text, note):
            return judged.saying("").rejected("no_call", wording.ECHOED)
        if judged.request.constraint and text.startswith(("{", "[")):
            return self._of_other_json(judged)
        if unbound and self._marker_was_stripped(text, unbound):
            return replace(judged.saying(""), verdicts=unbound)
        if text == "[]" and self._writes_calls_as_a_list and not self.state.followups:
            return self._of_silence(judged.saying(""))
        if not text:
            return self._of_silence(judged)
        return judged.rejected("no_call", wording.NO_CALL) if self._choice.forced else judged

    def _of_other_json(self, judged: Judgement) -> Judgement:
        """A constrained reply that is no call holds the model's words, or else is broken."""
        may_talk = self.can.json_only and not self._choice.forced
        if may_talk and (said := _only_field(judged.reply.text, ANSWER)):
            return judged.saying(said)
        if judged.cut:
            return judged.saying("").rejected("cut_off", wording.CUT_OFF)
        return judged.saying("").rejected("syntax", wording.UNREADABLE)

    def _of_silence(self, judged: Judgement) -> Judgement:
        if judged.cut and judged.transcript.ending.finish_reason:
            return judged.rejected("cut_off", wording.CUT_OFF)
        if drafts := self._drafted(judged):
            return replace(judged, verdicts=drafts)
        judged = replace(judged, empty=True)
        is_expected = any(followup.expects_call for followup in self.state.followups)
        lost = is_expected or (judged.cut and not judged.request.native_tools)
        return (
            judged.rejected("no_call", wording.NO_CALL) if self._choice.forced or lost else judged
        )

    @property
    def _writes_calls_as_a_list(self) -> bool:
        """Then `[]` is a list of no calls, whose marker the server has left out."""
        return self.can.family.call_format is call_formats.GRANITE and not self.task.response_format

    def _marker_was_stripped(self, text: str, unbound: Sequence[Rejection]) -> bool:
        """Then a call to a made-up tool would pass for an answer, unless the user asked for it."""
        asked_for = any(str(each.name) in self.conversation.request for each in unbound)
        return self.can.family.call_format.strippable and text.startswith("[") and not asked_for

    def _drafted(self, judged: Judgement) -> Sequence[Verdict]:
        """A call in the reasoning field is a draft, unless the model ends on it a second time.

        Then it is the server that files all of a reply under reasoning.
        """
        reasoning = judged.reply.reasoning
        results = self.conversation.results
        found = parse(reasoning, self.task.catalog, options=self.options, history=results)
        ends_on_it = reasoning.startswith(found.text.rstrip()) and not found.rejected
        if found.calls and ends_on_it and self._was_told("drafted") and not judged.cut:
            return found.calls
        return [Rejection(None, "", "drafted", DRAFTED)] if found.calls else []

    def _as_asked(self, judged: Judgement) -> Judgement:
        """Hold the calls to the caller's choice and rules, to their types, and to one if so."""
        verdicts: list[Verdict] = []
        ignored: list[Rejection] = []
        for written in judged.verdicts:
            verdict = self._allowed(written)
            if rejection := self._left_for_later(verdict, verdicts, judged.verdicts):
                ignored.append(rejection)
            else:
                verdicts.append(verdict)
        return replace(judged, verdicts=verdicts, ignored=ignored)

    def _restored(self, request: Request, args: dict[str, Any]) -> Any:
        """A model copies a value as we have shown it, with a template's tokens escaped."""

        @cache
        def is_ours(spelling: str) -> bool:
            # In prompt mode, all that tools have said went through our escaping.
            given = (
                m for m in self.conversation.messages if request.native_tools or m.role == "user"
            )
            shown = any(spelling in each.text or spelling in each.note for each in request.messages)
            return shown and not any(spelling in each.text for each in given)

        return restored(args, is_ours) if "&" in repr(args) else args

    def _allowed(self, verdict: Verdict) -> Verdict:
        if first := self.phases.blocked.get(verdict.name or ""):
            message = self.conversation.wording.only_after.format(name=verdict.name, first=first)
            return Rejection(verdict.name, "", "wrong_tool", message, verdict.args)
        if isinstance(verdict, Call) and self._copies_a_gap(verdict):
            return Rejection(verdict.name, "", "withheld", wording.COPIED_A_GAP, verdict.args)
        if isinstance(verdict, Rejection) and (sent := verdict.as_sent):
            is_agents = self.task.output.agent_corrects and sent.name in self.task.answer_tools
            if is_agents and sent.dialect == NATIVE:
                return sent  # The agent knows the schema's class, and what to say of a misfit.
            return verdict if is_agents or self._may_pass(sent) else replace(verdict, as_sent=None)
        return self._choice.enforce(verdict)

    def _copies_a_gap(self, call: Call) -> bool:
        """A file that we have shortened must not be written back so."""
        is_shortened = self.state.messages is not self.conversation.messages
        if not is_shortened or tools_of(self.task.catalog)[call.name].read_only:
            return False
        words, written = self.conversation.wording, str(call.args)
        gaps = (words.result_left_out, words.middle_left_out.rpartition("}")[2].strip())
        return any(gap in written for gap in gaps)

    def _may_pass(self, call: Call) -> bool:
        """`on_failure="pass"` overrides neither the caller's choice nor a declared rule."""
        if self.options.on_failure != "pass" or call.dialect != NATIVE:
            return False
        choice, conversation = self._choice, self.conversation
        is_free = choice.spelling == "mode" and not (self.phases.goal or self.task.answer_tools)
        rules = [each for each in self.state.guards if isinstance(each, OnlyAfter)]
        is_early = any(r.tool == call.name and not conversation.succeeded(r.first) for r in rules)
        return (is_free or call.name in choice.allowed) and not is_early

    def _left_for_later(
        self, verdict: Verdict, kept: Sequence[Verdict], batch: Sequence[Verdict]
    ) -> Rejection | None:
        """Such a call is left out with no retry, since the rest of its batch can run."""
        first, answers = self.phases.blocked.get(verdict.name or ""), self.task.answer_tools
        if isinstance(verdict, Rejection) and first and any(each.name == first for each in kept):
            return replace(verdict, reason="withheld")
        is_answer = self.phases.answer and verdict.name in answers
        if is_answer and any(each.name not in answers for each in batch):
            return Rejection(verdict.name, "", "withheld", wording.TOO_EARLY, verdict.args)
        if kept and not self.task.parallel:
            return Rejection(verdict.name, "", "extra_call", wording.ONE_CALL, verdict.args)
        return None

    def _after_announcement(self, judged: Judgement) -> Judgement:
        """A call that had to be asked for follows the prose of the reply that lacked it."""
        first = self.state.doubted
        asked = first and not first.calls and first.wants_a_call
        if not (first and asked and judged.calls) or first.questions[0].source is unclear:
            return judged
        return judged.saying(first.reply.text)

    def _with_doubts(self, judged: Judgement) -> Judgement:
        answers = any(call.name in self.task.answer_tools for call in judged.calls)
        if judged.rejections or answers or self.phases.formatting:
            return judged
        doubts = self._unclear(judged) or self._guarded(judged)
        return replace(judged, doubts=doubts, questions=[*filter(self._is_asked, doubts)])

    def _unclear(self, judged: Judgement) -> list[Doubt]:
        is_open = not (judged.calls or self.can.calls_natively or self.state.doubted)
        return doubts_about(judged.reply, self.conversation, [unclear] if is_open else [])

    def _guarded(self, judged: Judgement) -> list[Doubt]:
        calls = [call for call in judged.calls if call.name not in self.options.unguarded]
        if not calls and (judged.calls or judged.cut):
            return []
        reply = replace(judged.reply, calls=calls, rejected=[])
        return doubts_about(reply, self.conversation, self.state.guards)

    def _is_asked(self, doubt: Doubt) -> bool:
        can_be_answered = traits_of(doubt.source).when_forced or not self.phases.work.forced
        return can_be_answered and not doubt.overruled


def _is_named(judged: Judgement) -> bool:
    """Whether the reply was read as a call object that holds the answer's name."""
    return any(BARE not in call.repairs for call in judged.calls)


def _only_field(text: str, key: str) -> str | None:
    """Return the words in `{key: "words"}`, if that is the whole reply."""
    found = data_in(text.strip())
    return str(found[key]) or " " if isinstance(found, dict) and [*found] == [key] else None
