"""The proxy's settings, from a TOML file and flags. All others are the wrappers' options."""

import os
import warnings
from collections.abc import Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from inspect import signature
from pathlib import Path
from typing import Any, Self

import httpx
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    ValidationError,
    field_validator,
    model_validator,
    validate_call,
)

from lenient_core.api import Options, do_not_stop_before, only_after
from lenient_proxy import ONLY_IN_PYTHON, OWN_DEFAULTS

_RULES: dict[str, Any] = {"only_after": only_after, "do_not_stop_before": do_not_stop_before}
_KNOWN = {*Options.model_fields, *_RULES}
_WITHDRAWN_GUARDS = ("held_back", "after_an_error", "denies_its_tools")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    upstream: str = Field(default="http://localhost:11434", repr=False)  # It may hold a password.
    host: str = "127.0.0.1"
    port: int = Field(default=11435, ge=0, le=65535)
    record: Path | None = None
    max_body_mb: PositiveFloat = 100
    allow_hosts: tuple[str, ...] = ()
    allow_origins: tuple[str, ...] = ()
    pass_through: tuple[str, ...] = ()  # routes, each with those below it
    options: Options = Options.model_validate(OWN_DEFAULTS)
    models: Mapping[str, Options] = {}  # by name or pattern

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Settings":
        """Sort the keys of a file, with the flags over them. A ValueError says what is wrong."""
        own = {name: given[name] for name in cls.model_fields.keys() & given.keys() - {"options"}}
        common = OWN_DEFAULTS | {name: given[name] for name in given.keys() - own.keys()}
        models = own.get("models", {})
        if not (isinstance(models, dict) and all(isinstance(m, dict) for m in models.values())):
            raise ValueError('Give each model a table of its own, such as [models."qwen3:8b"].')
        for name in common.keys() - _KNOWN:
            known = _KNOWN | cls.model_fields.keys() - {"options"}
            near = "".join(f" Did you mean {each!r}?" for each in get_close_matches(name, known, 1))
            raise ValueError(f"There is no setting {name!r}.{near}")
        own["options"] = _options(common, "")
        own["models"] = {name: _options(common | models[name], f"{name}: ") for name in models}
        try:
            return cls(**own)
        except ValidationError as error:
            raise ValueError(_first(error)) from None

    def options_for(self, model: str) -> Options:
        """A model's own table comes first, and then the first pattern that fits."""
        names = (model, model.removesuffix(":latest"), f"{model}:latest")
        fitting = (key for key in self.models for name in names if fnmatchcase(name, key))
        key = next((name for name in names if name in self.models), None) or next(fitting, None)
        return self.models[key] if key else self.options

    def leaves_alone(self, path: str) -> bool:
        """A client's base URL may lack the /v1, so that is not compared."""
        routes = tuple(f"{route.removeprefix('/v1').rstrip('/')}/" for route in self.pass_through)
        return f"{path.removeprefix('/v1')}/".startswith(routes)

    @field_validator("pass_through", mode="before")
    @classmethod
    def _check_the_routes(cls, given: Any) -> Any:
        if not all(str(route).startswith("/") for route in _listed(given)):
            raise ValueError("Give each route as a path, such as /v1/messages.")
        return _listed(given)

    @field_validator("record")
    @classmethod
    def _expand_the_home(cls, given: Path | None) -> Path | None:
        return given and Path(os.path.expanduser(given))

    @field_validator("upstream")
    @classmethod
    def _check_the_url(cls, given: str) -> str:
        url = given if "://" in given else f"http://{given}"
        try:
            parts = httpx.URL(url)
            usable = parts.scheme in ("http", "https") and parts.host and not parts.query
        except httpx.InvalidURL:
            usable = False
        if not usable or (parts.port or 0) > 65535:
            raise ValueError("Give an http or https URL with no query: http://localhost:11434.")
        return url

    @model_validator(mode="after")
    def _check_for_a_circle(self) -> Self:
        url, here = httpx.URL(self.upstream), {"localhost", "127.0.0.1", "0.0.0.0"}
        if url.port == self.port and (url.host == self.host or {url.host, self.host} <= here):
            raise ValueError(f"On port {self.port}, the proxy would be its own upstream.")
        return self


def _options(given: dict[str, Any], place: str) -> Options:
    try:
        for name in ONLY_IN_PYTHON:
            if name in given:
                raise ValueError(f"{name} is an option of the wrappers only.")
        if any(isinstance(given[name], dict) for name in given.keys() - _KNOWN):
            raise ValueError("Put a model's name in quotes if it holds a dot.")
        if not isinstance(given.get("fallback", ""), str):
            raise ValueError("fallback is the name of another model on the upstream.")
        if "guards" in given:
            given = given | {"guards": _without_withdrawn(given["guards"])}
        options = {name: value for name, value in given.items() if name not in _RULES}
        if rules := [_rule(name, each) for name in _RULES for each in _listed(given.get(name, []))]:
            options["guards"] = [*_listed(given.get("guards", "auto")), *rules]
        return Options(**options)
    except ValidationError as error:
        raise ValueError(place + _first(error)) from None
    except ValueError as error:
        raise ValueError(f"{place}{error}") from None


def _without_withdrawn(guards: Any) -> Any:
    """A settings file outlives a release, so it may name a guard that no longer exists."""
    listed = _listed(guards)
    gone = [g for g in listed if str(g).removeprefix("-").replace(" ", "_") in _WITHDRAWN_GUARDS]
    for name in gone:
        warnings.warn(f"The guard {name!r} has been withdrawn, and is ignored.", stacklevel=2)
    kept = [guard for guard in listed if guard not in gone]
    has_any = any(not str(guard).startswith("-") for guard in kept)
    return (kept if has_any else []) if gone else guards


def _rule(name: str, arguments: Any) -> Any:
    try:
        return validate_call(_RULES[name])(**arguments)
    except (TypeError, ValidationError):
        keys = ", ".join(signature(_RULES[name]).parameters)
        raise ValueError(f"{name} takes tables with the keys {keys}.") from None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _first(error: ValidationError) -> str:
    first = error.errors()[0]
    message = first["msg"].removeprefix("Value error, ")
    return f"{first['loc'][0]}: {message}" if first["loc"] else message
