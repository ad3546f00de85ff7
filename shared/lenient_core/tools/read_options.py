"""The options that bear on reading one reply. `Options` adds those of a whole turn."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, InstanceOf

from lenient_core.syntax.dialects import Dialect
from lenient_core.tools.results import Coercer

UnknownKeys = Literal["auto", "drop", "reject"]
Switch = bool | Literal["auto"]


class ReadOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    aliases: Mapping[str, str] = Field(default={}, description="the model's names for tools")
    exact: frozenset[str] | bool = Field(default=False, description="tools that get no repair")
    unknown_keys: UnknownKeys | Mapping[str, UnknownKeys] = Field(
        default="auto", description="auto, drop or reject"
    )
    after_fabrication: Literal["cut", "keep"] = Field(
        default="cut", description="cut or keep what follows an invented result"
    )
    unmarked: Switch = Field(default="auto", description="accept calls with no marker")
    starts_in_reasoning: bool = Field(default=False, description="the template opens <think>")
    coercers: Mapping[str, Coercer] = {}
    dialects: tuple[InstanceOf[Dialect], ...] = ()
    previews: bool = False


DEFAULTS = ReadOptions()
