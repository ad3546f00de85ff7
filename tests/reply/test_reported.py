"""The text-only reported cases. The parity suite runs them all, native calls too."""

import pytest

from tests.helpers import ASKED_AGAIN, CASES, assert_case_holds, called, read, reply_asks

TEXT_CASES = [case for case in CASES if not case.get("native_calls")]


@pytest.mark.parametrize("case", TEXT_CASES, ids=lambda case: case["id"])
def test_reported_case(case):
    reply = read(case["text"], case["tools"])
    assert_case_holds(case, called(reply), reply.text, reply_asks(reply))
    if case["id"] in ASKED_AGAIN:
        assert reply.rejected
    if case["kind"] == "not-a-call":
        assert (reply.rejected, reply.fabricated) == ([], 0)
    if case["kind"] == "fabricated":
        assert reply.fabricated


@pytest.mark.parametrize("case", TEXT_CASES, ids=lambda case: case["id"])
def test_a_bom_changes_nothing(case):
    plain, with_bom = (read(bom + case["text"], case["tools"]) for bom in ("", "\ufeff"))
    assert with_bom.calls == plain.calls
    assert with_bom.text.strip("\ufeff \n") == plain.text.strip()


@pytest.mark.parametrize("case", TEXT_CASES, ids=lambda case: case["id"])
@pytest.mark.parametrize(("usual", "other"), [("\n", "\r\n"), (" ", "\xa0")], ids=["crlf", "nbsp"])
def test_other_white_space_changes_only_itself(case, usual, other):
    plain = read(case["text"], case["tools"])
    changed = read(case["text"].replace(usual, other), case["tools"])
    escaped = (ascii(other)[1:-1], ascii(usual)[1:-1])
    assert ascii(called(changed)).replace(*escaped) == ascii(called(plain))
    assert changed.text.replace(other, usual).strip() == plain.text.strip()
    assert changed.fabricated == plain.fabricated
