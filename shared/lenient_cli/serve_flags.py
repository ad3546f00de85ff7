"""The flags of `lenient serve`. Each is named like the key in its TOML file."""

import argparse
from collections.abc import Mapping
from types import UnionType
from typing import Any, Union, get_args, get_origin

from lenient_core import Options
from lenient_proxy import ONLY_IN_PYTHON, OWN_DEFAULTS


def add_to(serve: argparse.ArgumentParser) -> None:
    add = serve.add_argument
    add("--upstream", metavar="URL", help="with or without /v1; default: http://localhost:11434")
    add("--host", help="the address to listen on; default: 127.0.0.1")
    add("--port", help="default: 11435; 0 takes any that is free")
    add("--config", metavar="FILE", help="a TOML file of these settings, also by model")
    add("--record", metavar="FILE", help="append each chat request, for `lenient explain`")
    add("--max-body-mb", metavar="N", help="the largest chat request; default: 100")
    add(
        "--pass-through",
        action="extend",
        type=_names,
        metavar="ROUTE",
        help="a route to leave alone, such as /v1/messages; repeatable",
    )
    for kind, example in (("host", "llm.example.com"), ("origin", "https://chat.example.com")):
        add(
            f"--allow-{kind}",
            action="append",
            dest=f"allow_{kind}s",
            metavar=kind.upper(),
            help=f"such as {example}; * matches any text; repeatable",
        )

    group = serve.add_argument_group("the wrappers' options")
    for name, field in Options.model_fields.items():
        if name not in ONLY_IN_PYTHON:
            about = _help(field.description or "", OWN_DEFAULTS.get(name, field.default))
            group.add_argument(f"--{name.replace('_', '-')}", help=about, **_form(field.annotation))


def _help(about: str, default: object) -> str:
    """An option that is empty unless it is given has no default to show."""
    if isinstance(default, bool):
        default = "on" if default else "off"
    if isinstance(default, str | int):
        about += f"; default: {default}"
    return about.replace("%", "%%")


def _form(annotation: Any) -> dict[str, Any]:
    """Return how an option of this type is written. `Options` checks and converts the text."""
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    kinds = {get_origin(member) or member for member in members}
    if kinds & {frozenset, tuple}:
        return {"type": _names, "metavar": "A,B"}
    if kinds == {Mapping}:
        return {"type": _pairs, "metavar": "A=B,C=D"}
    if bool in kinds:
        return {"action": argparse.BooleanOptionalAction}
    return {"metavar": "N" if int in kinds else "VALUE"}


def _names(given: str) -> list[str]:
    return [name.strip() for name in given.split(",") if name.strip()]


def _pairs(given: str) -> dict[str, str]:
    pairs = [name.partition("=") for name in _names(given)]
    if not all(real for _, _, real in pairs):
        raise argparse.ArgumentTypeError("give pairs such as rm=delete_file")
    return {used: real for used, _, real in pairs}
