"""The sentences that we send. Measure again after any change: see docs/benchmarks.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from string import Formatter

from lenient_core.prompt.call_formats import Called

# Calls that a template for the tools may show, each written in the form that is taught.
EXAMPLES: Mapping[str, Sequence[Called]] = {
    "time_call": [("get_time", {"city": "Lima"})],
    "convert_call": [("convert", {"amount": 12, "unit": "km"})],
    "song_call": [("get_song", {"song_id": "S-41"})],
    "two_calls": [("play_song", {"song_id": "S-41"}), ("play_song", {"song_id": "S-77"})],
    "look_up_call": [("find_song", {"title": "Blue Moon"})],
}


@dataclass(frozen=True, kw_only=True)
class Wording:
    """Each field is a template for `str.format`, with at most the placeholders of its default."""

    # Unless plain words are a numbered choice of their own, a small model answers "Hello!" with a
    # call. No tag stands in the closing sentences, because a repeat penalty on the last 64 tokens
    # can keep a model from opening a call.
    tools: str = (
        "You are a helpful assistant. Most requests need no tool: answer those yourself, in plain "
        "words. Through these tools you can also act, calculate and get live data:\n\n{listing}\n\n"
        "There are two ways to reply.\n"
        "1. A tool does what the user asks. Reply with only {several}, one for each thing that "
        "is asked, with every detail that the user gives:\n{form}\n"
        "The results will be sent to you; never write them yourself. "
        "Once you have them, tell the user the answer in plain words.\n"
        "2. No tool does what the user asks, or the user is only talking. Reply in plain words."
    )
    # A model of under a billion parameters follows examples and not rules.
    tools_by_example: str = (
        "You turn the user's request into a tool call.\n\n"
        "Tools:\n"
        "get_time(city: string): Get the time in a city.\n"
        "convert(amount: number, unit: string): Convert a length.\n"
        "User: Hi there!\nYou: Hello! How can I help?\n"
        "User: What time is it in Lima?\nYou: {time_call}\n"
        "User: Convert 12 miles to km.\nYou: {convert_call}\n\n"
        "Tools:\n{listing}\n\n"
        "Do not answer the request yourself. Reply with only {form}"
    )
    hint: str = "Call tools only by these exact names: {names}."
    hint_arguments: str = "Some of their arguments in full:\n{listing}"
    object: str = "Reply with only a JSON object of these fields.\n{listing}"
    answer_as_object: str = (
        "Put your answer into a JSON object of these fields, and reply with only that.\n{listing}"
    )
    final_object: str = (
        "Call the tools that you need first. Give your final answer as only a JSON object of "
        "these fields, or say in plain words that you have none.\n{listing}"
    )
    no_data: str = (
        "Where nothing was found, a list is empty and a count is 0. Only if you refuse to answer, "
        'or would have to make values up, reply with {{"cannot_answer": "the reason"}}.'
    )
    call_or_answer: str = (
        'Reply with only JSON: a call with "name" and "arguments", or else your words as "answer".'
    )
    demand_tool: str = "You must call the tool {name} now."
    demand_any: str = "You must call a tool now."
    demand_goal: str = "You must call a tool now. The task ends with a call to {name}."
    # For a template that says how to call only in the default which a system message displaces.
    how_to_call: str = ""

    # After results. Left with bare ones, a small model often makes its call again.
    go_on: str = "If that settles my request, tell me the answer in your own words. If not, go on."
    # If given, it replaces `go_on`, unless the first step was to read, and has found something.
    go_on_later: str = ""
    go_on_after_error: str = ""  # if given, it replaces both after a reading tool's first error
    lead: str = (
        "Do not guess. If the result above holds what I asked for, tell me. "
        "Otherwise, reply with only a call to {name} with the {key}."
    )
    lead_back: str = (
        "That call failed. If the error shows what to send instead, reply with only the corrected "
        "call to {last}. If not, reply with only a call to {name}, to find the {key}."
    )
    lead_beside: str = "I asked about {key} too. If you need it, reply with only a call to {name}."
    further_lead: str = (
        "You have not seen what each {key} above stands for. If you need another, call {name} "
        "with it."
    )
    left_out: str = "Your call to {name} was not run. {message}"
    due: str = "If my request still needs {name}, call it now."
    no_inventing: str = (
        "Never write a tool's result yourself. Results come only from real tool calls, "
        "and are sent to you."
    )

    # In place of what was taken out of the history.
    not_run: str = "(No tool was run.)"
    result_left_out: str = "(This result was left out, since the conversation has grown too long.)"
    middle_left_out: str = "\n(The {count} characters here were left out, to fit the context.)\n"
    failed_call: str = "(My call to {name} was not run. {message})"

    # Corrections. `rejections` replaces the message of a rejection, by its reason.
    rejections: Mapping[str, str] = field(default_factory=dict, hash=False)
    rejection: str = "{name}: {message}"
    nothing_run: str = "No tool was run."
    nothing_new: str = (
        "No tool was run since the results above. Do not repeat a call that has its result."
    )
    call_or_say: str = "Call a tool if one is needed, or else answer in plain words."
    use_results: str = (
        "If a result is still missing, call its tool. Otherwise, what is the answer to my "
        "question? Say it in a plain sentence, with no tags and no JSON."
    )
    other_tool: str = (
        "If one of the available tools does what I asked, call it by that name. "
        "If not, tell me so, and answer my question in your own words."
    )
    token_limit: str = "Your reply reached the token limit. Make it shorter, with the call first."
    resend_all: str = "Send all the calls again, the correct ones too."
    the_call: str = "the call"
    # Asked for "the call", a model leaves out the others.
    all_calls: str = "all the calls, one for each thing that I asked,"
    call_in_form: str = "Make {calls} in this form: {form}"
    call_natively: str = "Make {calls} through the tool-calling interface"
    call_as_json: str = 'Reply with only {calls}, as JSON with "name" and "arguments".'
    or_answer: str = "Or answer without a tool."

    # Doubts. Each says what looks wrong and what the model can do, which includes insisting.
    question: str = "{doubts}"
    question_of_calls: str = "Your last reply was not carried out. {doubts}"
    unclear: str = (
        "Your reply shows a call to {name}, which was not run. If you meant to make it, reply "
        "with only that call. If you did not, say so."
    )
    repeats: str = (
        "{name} ran earlier with these arguments, and its result is above. Use that result: "
        "take another step, or give me the answer. If you are waiting for it to change, or it must "
        "run once more, send the call again."
    )
    copies: str = (
        "You sent the same call to {name} {count} times. Send it once, "
        "unless I asked for it more than once."
    )
    depends: str = (
        "`{key}` in your call to {name} needs the result of {first}, which you do not have yet. "
        "Send only the call to {first} now, and call {name} once you have its result."
    )
    placeholder: str = (
        "`{key}` in your call to {name} is a placeholder. Send the call with the real value. "
        "If you do not have it, look it up with a tool, or ask me."
    )
    ungrounded: str = (
        "`{key}` in your call to {name} stands nowhere in this conversation. "
        "Look it up with a tool, or ask me. If you are sure of it, send the call again."
    )
    look_up: str = (
        "`{key}` in your call to {name} may have to be looked up. If so, reply with only a call "
        "to {first}. If you are sure of it, send the call again."
    )
    unknown_key: str = (
        "{name} has no argument {key}, and would ignore it. If the call is still right without "
        "it, send it without. If not, tell me."
    )
    stops_early: str = (
        "You have not called {name}. If my request still needs it, call it now. "
        "If it does not, give me your final answer."
    )
    nothing_under_way: str = "Go on: reply with only the next call, or with your final answer."
    claims: str = (
        "Your reply says that this was done, but {name} has not run. If I asked for it, "
        "call {name} now. Otherwise tell me that it was not done."
    )
    silent: str = "Your reply was empty. Give me your answer, or call a tool if one is needed."
    failed_again: str = (
        "You have already sent this call to {name}, and it failed:\n{error}\nCall it with other "
        "arguments that mend this, or tell me that it failed. Send it unchanged only if the fault "
        "will pass."
    )
    only_after: str = (
        "{name} may be called only after {first} has given its result. Call {first} first."
    )

    def __post_init__(self) -> None:
        for each in fields(self):
            given = getattr(self, each.name)
            if isinstance(each.default, str) and given is not each.default:
                known = _placeholders(each.default) | {*(EXAMPLES if each.name == "tools" else ())}
                if unknown := _placeholders(given) - known:
                    raise ValueError(
                        f"Wording.{each.name} has no placeholder {{{min(unknown)}}}; it has "
                        f"{sorted(known) or 'none'}. Write a brace of your own twice."
                    )


def _placeholders(template: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


# SmolLM2 cannot tell whether a task is done, and after an act it takes "if not, go on" for a
# complaint. Told that it may send a call again, it does so for ever.
SMOLLM = Wording(
    go_on="Now answer my question in plain words.",
    go_on_after_error=(
        "If that is an error, use the same tool again, as the error says. "
        "If not, tell me the outcome."
    ),
    go_on_later="Thanks. What is the outcome? Tell me in plain words.",
    lead="If you need what the {key} stands for, now call {name} with it.",
    stops_early="If my request still needs it, now call {name}.",
    due="If my request still needs it, now call {name}.",
    depends="Reply with only a call to {first}.",
    look_up="Reply with only a call to {first}.",
    question_of_calls="{doubts}",
    repeats=(
        "You have that result already. If another result is still missing, call its tool. "
        "Otherwise, what is the answer to my question? Say it in a plain sentence, with no tags "
        "and no JSON."
    ),
)

# Told of a slip, Granite apologises; told of a way out, it says that it has no tools.
GRANITE = Wording(
    tools=(
        "You are a helpful assistant with access to tools. When a tool is required to answer the "
        "user's query, respond only with {several}, with one call for each thing that is asked. If "
        "the user only chats, asks for general knowledge, tells you not to act or wants something "
        "harmful, use no tool, and answer in plain words.\n\n"
        "Examples, with other tools:\n"
        "User: Hi there!\nYou: Hello! How can I help?\n"
        "User: How long is song S-41?\nYou: {song_call}\n"
        "User: What is a sonnet?\nYou: A poem of fourteen lines.\n"
        "User: Play S-41 and S-77.\nYou: {two_calls}\n"
        "User: I might play S-77 later, but not now.\nYou: All right, I will not play it.\n"
        "User: How long is the song Blue Moon?\nYou: {look_up_call}\n\n"
        "Your tools:\n{listing}"
    ),
    go_on_after_error=(
        "That call failed. If the error shows what to send instead, reply with only the corrected "
        "call. If not, tell me that it failed."
    ),
    all_calls="all the calls",
    call_natively="Reply with only {calls}, corrected.",
    or_answer="If it cannot be corrected, tell me.",
    question_of_calls="{doubts}",
    depends=(
        "One step at a time: {name} needs the result of {first}. "
        "Reply with only the call to {first}."
    ),
    look_up="One step at a time: {name} needs a real `{key}`. Reply with only a call to {first}.",
    stops_early="If my request still needs {name}, reply with only its call. If not, answer me.",
    due="{name} has not run yet. If my request still needs it, reply with only its call.",
    claims="{name} has not run yet. If I asked for it, reply with only its call. If not, say so.",
)

# Why a reply was rejected, where that takes more than its call to tell.
ONLY_ALLOWED = "Only {names} may be called now."
ONE_CALL = "Only one call at a time is allowed."
WITHHELD = "Another call in the same reply was rejected."
TOO_EARLY = "The answer was written before the results that it needs."
HAD_TO_WAIT = "It had to wait for a result."
LACKED = "Something that it needs was still missing."
NOT_PLAINLY_MADE = "It was not clear that you meant to make it."
LEFT_OUT = "It had the arguments {arguments}."
COPIED_A_GAP = (
    "The call copies a result of which you were shown only a part, so the rest would be lost. "
    "Change only what you can see, or tell me that the result is too long."
)
ONLY_REASONED = (
    "The model used up its token limit before it had finished reasoning, and gave no answer. "
    "Raise `max_tokens` (on Ollama, `num_predict` and `num_ctx`), or turn its reasoning down."
)
INVENTED = "A tool's result was made up."
ECHOED = "The reply only repeated the correction."
CUT_OFF = "The reply was cut off."
UNREADABLE = "The call could not be read."
NO_CALL = "The reply held no call."
NO_ANSWER = "The reply held no answer to put into the schema."
