"""What the model is told after a rejected attempt, and what the user is told after the last."""

from collections.abc import Mapping
from dataclasses import dataclass

from lenient_core.events import Call, Rejection
from lenient_core.prompting.listing import describe
from lenient_core.reading import Verdict
from lenient_core.repair.catalog import Catalog, tools_of
from lenient_core.turn.choice import Choice

DIRECTIVE = (
    "Never write a tool's result yourself. Results come only from real tool calls, "
    "and are sent to you."
)

# Left with bare results, a small model often makes its call again; more so if told about calls.
GO_ON = "If that settles my request, tell me the answer in your own words. If not, go on."

_NOTHING_NEW = "No tool was run since the results above. Do not repeat a call that has its result."
_USE_RESULTS = (
    "If a result is still missing, call its tool. Otherwise, what is the answer to my question? "
    "Say it in a plain sentence, with no tags and no JSON."
)
_OTHER_TOOL = (
    "If one of the available tools does what I asked, call it by that name. "
    "If not, tell me so, and answer my question in your own words."
)
_MOST_NAMED = 5
_BRIEFLY = {
    "cut_off": "its call was cut off",
    "syntax": "its call could not be read",
    "definition_echo": "it repeated the tool's definition instead of calling it",
    "drafted": "it only drafted the call in its reasoning",
    "quoted": "its call was copied from a tool result",
    "unknown_tool": "it asked for a tool that does not exist",
    "not_exact": "its call was not exact, as that tool requires",
    "forbidden_key": "it gave an argument that the tool does not have",
    "missing_argument": "it left out a required argument",
    "invalid_arguments": "its arguments did not fit the tool",
    "too_large": "its call was over the size limit",
    "too_deep": "its call was over the nesting limit",
    "too_many_calls": "it went over the limit on calls in one reply",
    "wrong_tool": "it did not call the tool that was required",
    "no_call": "its reply held no call",
    "invented_result": "it made up a tool's result instead of calling the tool",
}


@dataclass(slots=True)
class Setback:
    """The attempt before this one."""

    verdicts: list[Verdict]
    prose: str
    truncated: bool
    repeated: bool  # it was a retry itself


def correction(
    setback: Setback,
    catalog: Catalog,
    names: Mapping[str, str],
    choice: Choice,
    *,
    form: str | None,
    after_results: bool,
    constrained: bool,
) -> str:
    """Say what was wrong and what is wanted. Broken markup is not quoted: models imitate it."""
    verdicts = setback.verdicts
    rejections = [verdict for verdict in verdicts if isinstance(verdict, Rejection)][:_MOST_NAMED]
    lines = [_NOTHING_NEW if after_results else "No tool was run."]
    if not choice.forced and rejections[0].reason == "no_call":
        return f"{lines[0]} Call a tool if one is needed, or else answer in plain words."
    if not choice.forced and rejections[0].reason == "invented_result" and after_results:
        return f"{lines[0]} {_USE_RESULTS}"  # Told to call, it would make the same call again.
    for rejection in rejections:
        known = rejection.name if rejection.name in catalog else None
        lines.append(f"{names[known]}: {rejection.message}" if known else rejection.message)
    meant = dict.fromkeys(r.name for r in rejections if r.name and r.name in choice.allowed)
    lines += [describe(tools_of(catalog)[name], names[name]) for name in meant]
    if setback.truncated:
        lines.append("Your reply reached the token limit. Make it shorter, with the call first.")
    if any(isinstance(verdict, Call) for verdict in verdicts):
        lines.append("Send all the calls again, the correct ones too.")
    # Asked for "the call", a model leaves out the others.
    calls = "all the calls, one for each thing that I asked," if verdicts[1:] else "the call"
    way = f"in this form: {form}" if form else "through the tool-calling interface"
    how = f"Make {calls} {way}"
    if constrained:
        lines.append(f'Reply with only {calls.rstrip(",")}, as JSON with "name" and "arguments".')
    elif choice.forced:
        lines += [how, demand(choice, names)]
    elif all(rejection.reason == "unknown_tool" for rejection in rejections):
        # The form was right. Told to make the call, a small model makes up the same tool again.
        lines += [how, _OTHER_TOOL] if setback.repeated else [_OTHER_TOOL]
    else:
        lines += [how, "Or answer without a tool."]
    return "\n".join(dict.fromkeys(lines))


def demand(choice: Choice, names: Mapping[str, str]) -> str:
    what = f"the tool {names[choice.allowed[0]]}" if len(choice.allowed) == 1 else "a tool"
    return f"You must call {what} now."


def failure(rejection: Rejection, *, truncated: bool) -> str:
    why = "its reply reached the token limit" if truncated else _BRIEFLY[rejection.reason]
    return f"No tool was run, because the model failed to make a usable call: {why}."
