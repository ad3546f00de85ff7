"""A `LenientLLM` as a dict, and back. The dict holds no credentials, and names no code to run."""

import re
from collections.abc import Iterator
from typing import Any

from llama_index.core.llms import LLM

from lenient_clients import wire
from lenient_core.api import Options

_SECRET = re.compile(
    r"(keys?|token|secrets?|passw(or)?d|pwd|credentials?|auth|authorization|bearer|jwt"
    r"|headers|cookies?|query)$",
    re.IGNORECASE,
)
_TYPES = ("string", "number", "integer", "boolean", "array", "object")


def saved(llm: LLM, options: Options) -> dict[str, Any]:
    chosen = {name: _plain(getattr(options, name)) for name in sorted(options.model_fields_set)}
    code = [name for name, value in chosen.items() if not _is_data(value)]
    data = wire.without(chosen, *code)
    return {"llm": _public(llm.to_dict()), "options": data, "options_left_out": code}


def loaded(data: dict[str, Any], given: dict[str, Any]) -> tuple[LLM, dict[str, Any]]:
    options = {name: value for name, value in given.items() if name in Options.model_fields}
    if missing := [name for name in data["options_left_out"] if name not in options]:
        raise ValueError(
            f"This LenientLLM had options that a dict cannot hold: {', '.join(missing)}. "
            "Give them again, as keywords of from_dict."
        )
    wanted = data["llm"]["class_name"]
    kind = next((each for each in _kinds(LLM) if each.class_name() == wanted), None)
    if kind is None:
        raise ValueError(f"The wrapped model is a {wanted}. Import its class, and load it again.")
    settings = wire.without(given, *options)
    return kind.from_dict(dict(data["llm"]), **settings), data["options"] | options


def _kinds(base: Any) -> Iterator[type[LLM]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _kinds(kind)


def _public(value: Any) -> Any:
    """Leave out the secrets at any depth. Prose is kept whole, even if it names an address."""
    if isinstance(value, dict):
        return {key: _public(each) for key, each in value.items() if not _is_secret(key, each)}
    if isinstance(value, list | tuple):
        return [*map(_public, value)]
    is_one_word = isinstance(value, str) and " " not in value
    return wire.without_credentials(value) if is_one_word else value


def _is_secret(key: object, value: Any) -> bool:
    """`add_bos_token` is a switch, and `query` may be a property in a schema."""
    is_schema = isinstance(value, dict) and "type" in value and value["type"] in _TYPES
    return bool(_SECRET.search(str(key))) and not (isinstance(value, bool) or is_schema)


def _plain(value: Any) -> Any:
    return sorted(value) if isinstance(value, frozenset) else value


def _is_data(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_data, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | int | None)
