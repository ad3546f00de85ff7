"""Guesses how many tokens a text takes, since no tokeniser is at hand."""

import string

from lenient_core.messages import Message

_IMAGE, _MESSAGE, _CALL = 768, 8, 24  # The last two are the template's markup.
_SAMPLE, _BLOCK = 100_000, 1000  # characters
_KINDS = bytes(
    b"d"[0] if c.isdigit() else b"p"[0] if c in string.punctuation + "\n" else b"a"[0]
    for c in map(chr, range(128))
).ljust(256, b"x")


def tokens_in(text: str) -> int:
    """A digit is a token, and so are 1.5 signs, 4.5 letters, or 2 bytes outside ASCII."""
    stride = len(text) // _SAMPLE + 1  # Of a long text, every so-manyth block is enough.
    if stride > 1:
        text = "".join(text[at : at + _BLOCK] for at in range(0, len(text), stride * _BLOCK))
    kinds = text.encode(errors="replace").translate(_KINDS)
    digits, signs, others = kinds.count(b"d"), kinds.count(b"p"), kinds.count(b"x")
    letters = len(kinds) - digits - signs - others
    return int(stride * (digits + signs / 1.5 + others / 2 + letters / 4.5))


def tokens_of(message: Message) -> int:
    text = message.text + message.note + message.reasoning
    for call in message.calls:
        text += f"{call.name}{call.args}"
    return tokens_in(text) + _MESSAGE + _CALL * len(message.calls) + _IMAGE * len(message.media)
