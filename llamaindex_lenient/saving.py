"""A `LenientLLM` as a dict, and back. The dict holds no credentials, and names no code to run."""

from collections.abc import Iterator
from typing import Any

from llama_index.core.llms import LLM

from lenient_core.face import Options

_SECRET = ("api_key", "token", "secret", "secret_key", "access_key", "password", "headers")


def saved(llm: LLM, options: Options) -> dict[str, Any]:
    chosen = {name: _plain(getattr(options, name)) for name in sorted(options.model_fields_set)}
    code = [name for name, value in chosen.items() if not _is_data(value)]
    data = {name: value for name, value in chosen.items() if name not in code}
    settings = {key: value for key, value in llm.to_dict().items() if not key.endswith(_SECRET)}
    return {"llm": settings, "options": data, "options_left_out": code}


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
    settings = {name: value for name, value in given.items() if name not in options}
    return kind.from_dict(dict(data["llm"]), **settings), data["options"] | options


def _kinds(base: Any) -> Iterator[type[LLM]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _kinds(kind)


def _plain(value: Any) -> Any:
    return sorted(value) if isinstance(value, frozenset) else value


def _is_data(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_data, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | int | None)
