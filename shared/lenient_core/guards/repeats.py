"""A call that would go round a loop once more, or do a second time what cannot be taken back."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, takewhile

from lenient_core.events import Call
from lenient_core.guards.conversation import Conversation
from lenient_core.guards.traits import Overruled, Traits
from lenient_core.language import roles
from lenient_core.reply.reading import Reply
from lenient_core.tools.results import ToolResult

LOOP = 2  # equal results of one call

_LONGEST_QUOTE = 300
_SORTED = json.JSONEncoder(sort_keys=True, default=str)


@Traits(when_forced=True)
def repeats(reply: Reply, conversation: Conversation) -> str | Overruled | None:
    if not reply.calls:
        return None
    names, overruled = {call.name for call in reply.calls}, None
    has_run = any(result.name in names for result in conversation.recent)
    loops = equal_results(conversation) if has_run else Counter[str]()
    just_run = Counter(map(_identity, conversation.latest))
    identities = [*map(_identity, reply.calls)]
    for call, identity in zip(reply.calls, identities, strict=True):
        places = [place for place, each in enumerate(identities) if each == identity]
        # Two calls with no arguments are more likely two dice than a slip.
        if (count := _copies(places, reply.calls, conversation)) > (1 if call.args else 2):
            doubt = conversation.wording.copies.format(name=call.name, count=count)
            return Overruled(doubt) if just_run[identity] > 1 else doubt
        if not has_run or not (count := _rounds(call, loops[identity], conversation)):
            continue
        # The question comes at the first round of a loop, the third, the seventh and so on.
        if count & (count + 1) == 0:
            return _advice(call, conversation)
        overruled = Overruled(_advice(call, conversation))
    return overruled


def equal_results(conversation: Conversation) -> Counter[str]:
    """Count how often each call has given its latest result since anything last changed."""
    counts: Counter[str] = Counter()
    last: dict[str, str] = {}
    visible = len(conversation.results) - conversation.left_out
    for result in conversation.recent[-visible:] if visible else ():
        call, text = _identity(result), "" if roles.only_thinks(result.name) else result.text
        differs = last[call] != text if call in last else _changes(result, conversation)
        if differs:
            counts.clear()
        counts[call] += 1
        last[call] = text
    return counts


def _rounds(call: Call, equal: int, conversation: Conversation) -> int:
    """Return which round of a loop this call would be, or 0. It has had `equal` equal results."""
    latest = [each for each in conversation.latest if _identity(each) == _identity(call)]
    if latest and conversation.failed(latest[-1]):  # Nothing has happened that could mend it.
        return equal
    return _times_just_done(call, conversation) or max(equal - LOOP + 1, 0)


def _copies(places: Sequence[int], batch: Sequence[Call], conversation: Conversation) -> int:
    """A test, an edit and the same test are no copies: something changes between the two."""
    name = batch[places[0]].name
    if roles.sends_creates_or_pays(name):
        return len(places)
    changes = (each.name != name and not conversation.tools[each.name].read_only for each in batch)
    changes_so_far = [*accumulate(changes)]
    return max(Counter(changes_so_far[place] for place in places).values())


def _advice(call: Call, conversation: Conversation) -> str:
    last = next(r for r in reversed(conversation.recent) if _identity(r) == _identity(call))
    wording = conversation.wording
    if not conversation.failed(last):
        return wording.repeats.format(name=call.name)
    return wording.failed_again.format(name=call.name, error=last.text.strip()[:_LONGEST_QUOTE])


def _changes(result: ToolResult, conversation: Conversation) -> bool:
    return not (
        conversation.reads(result) or roles.only_thinks(result.name) or conversation.failed(result)
    )


def _times_just_done(call: Call, conversation: Conversation) -> int:
    """Count its latest successes in a row, if the tool sends, creates or pays."""
    tool = conversation.tools[call.name]
    if (
        tool.read_only
        or tool.hands_off
        or not (call.args and roles.sends_creates_or_pays(tool.name))
    ):
        return 0
    batch = {*map(_identity, conversation.latest)}
    run = takewhile(lambda result: _identity(result) in batch, reversed(conversation.recent))
    return sum(_identity(each) == _identity(call) and not conversation.failed(each) for each in run)


def _identity(call: Call | ToolResult) -> str:
    return call.name + _SORTED.encode(call.args)
