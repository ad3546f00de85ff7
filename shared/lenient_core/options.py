"""The options that both wrappers, `parse` and `StreamParser` take."""

from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import get_close_matches
from inspect import iscoroutinefunction
from typing import Any, Literal, TypedDict

from pydantic import (
    Field,
    InstanceOf,
    NonNegativeInt,
    field_validator,
    model_validator,
)

from lenient_core.events import Event
from lenient_core.guards import BUILT_IN
from lenient_core.models.families import Family
from lenient_core.syntax.dialects import Dialect
from lenient_core.tools.read_options import ReadOptions, Switch, UnknownKeys
from lenient_core.tools.results import Coercer

_GUARDS = ("auto", *BUILT_IN)
ToolMode = Literal["auto", "native", "prompt"]
Guards = Literal["auto"] | tuple[str | Callable[..., str | None], ...]
OnOverflow = Literal["auto", "shorten", "warn"]
OnFailure = Literal["return", "raise", "pass"] | Callable[[dict[str, Any]], str]


class Options(ReadOptions):
    """How replies are read, repaired and retried. docs/options.md describes each field."""

    tool_mode: ToolMode = Field(default="auto", description="auto, native or prompt")
    family: InstanceOf[Family] | None = Field(default=None, description="the model's family")
    probe: bool = Field(default=True, description="ask the server about its model")
    max_retries: NonNegativeInt = Field(default=2, description="corrective requests in a turn")
    on_failure: OnFailure = Field(default="return", description="return, raise or pass")
    fallback: Any = Field(default=None, repr=False, description="the model for a failed turn")
    constrain: bool = Field(default=True, description="allow constrained retries")
    guards: Guards = Field(default="auto", description="such as auto,-ungrounded")
    unguarded: frozenset[str] = Field(default=frozenset(), description="tools that no guard sees")
    hint: Switch = Field(default="auto", description="repeat the tools' names to the model")
    replay: Literal["auto", "text"] = Field(default="auto", description="auto or text")
    hold_text: bool = Field(default=False, description="stream prose only once it stands")
    store_transcript: bool = Field(default=False, description="keep raw replies in each report")
    overflow: OnOverflow = Field(
        default="auto", description="if the context is full: auto, shorten or warn"
    )
    max_context: NonNegativeInt = Field(
        default=32768, description="the most tokens to ask of Ollama; 0 is off"
    )
    on_event: Callable[[Event], object] | None = None

    def changed(self, **options: Any) -> "Options":
        return Options(**{name: getattr(self, name) for name in self.model_fields_set} | options)

    @field_validator("family", mode="before")
    @classmethod
    def _look_up_the_family(cls, given: Any) -> Any:
        return Family.named(given) if isinstance(given, str) else given

    @field_validator("exact", "unguarded", "dialects", mode="before")
    @classmethod
    def _take_one_for_a_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | Dialect) else given

    @field_validator("on_event", "on_failure", "coercers", "guards")
    @classmethod
    def _refuse_async_functions(cls, given: Any) -> Any:
        several = given.values() if isinstance(given, Mapping) else given
        for each in [given] if callable(given) else several or ():
            if iscoroutinefunction(each) or iscoroutinefunction(type(each).__call__):
                raise ValueError("It is never awaited. Give a plain function, not an async one.")
        return given

    @field_validator("guards", mode="before")
    @classmethod
    def _name_the_right_guard(cls, given: Any) -> Any:
        if given == "auto":
            return given
        listed = given if isinstance(given, list | tuple | set) else [given]
        guards = [each.replace(" ", "_") if isinstance(each, str) else each for each in listed]
        for guard in guards:
            if not callable(guard) and (
                guard == "-auto" or str(guard).removeprefix("-") not in _GUARDS
            ):
                names = ", ".join(_GUARDS)
                raise ValueError(
                    f"There is no guard {guard!r}. Give a function, or one of: {names}. "
                    "A name with a minus takes that guard away, and an empty list all of them."
                )
        if guards and all(str(guard).startswith("-") for guard in guards):
            raise ValueError(f"There is nothing to take a guard from. Write {['auto', *guards]}.")
        return guards

    @model_validator(mode="before")
    @classmethod
    def _name_the_right_option(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for name in given.keys() - cls.model_fields.keys():
            near = get_close_matches(name, cls.model_fields, n=1)
            advice = f"Did you mean {near[0]!r}?" if near else _ADVICE.format(*cls.model_fields)
            raise ValueError(f"There is no option {name!r}. {advice}")
        return {name: value for name, value in given.items() if value is not None}


_ADVICE = (
    "Settings of the model go on the model that is wrapped; the options are {}, {}, {} and so on."
)


class OptionKeywords(TypedDict, total=False):
    """`Options` as keyword arguments, for editors and type checkers."""

    tool_mode: ToolMode
    max_retries: int
    on_failure: OnFailure
    after_fabrication: Literal["cut", "keep"]
    coercers: Mapping[str, Coercer]
    aliases: Mapping[str, str]
    exact: Collection[str] | bool
    unknown_keys: UnknownKeys | Mapping[str, UnknownKeys]
    unmarked: Switch
    dialects: Sequence[Dialect]
    hold_text: bool
    previews: bool
    starts_in_reasoning: bool
    hint: Switch
    replay: Literal["auto", "text"]
    constrain: bool
    fallback: Any
    on_event: Callable[[Event], object]
    family: str | Family
    probe: bool
    guards: Literal["auto"] | Sequence[str | Callable[..., str | None]]
    unguarded: Collection[str]
    store_transcript: bool
    overflow: OnOverflow
    max_context: int
