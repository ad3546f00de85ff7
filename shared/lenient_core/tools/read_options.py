"""The options that bear on reading one reply. `Options` adds those of a whole turn."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, InstanceOf

from lenient_core.syntax.dialects import Dialect
from lenient_core.tools.results import Coercer

UnknownKeys = Literal["auto", "drop", "reject"]
Switch = bool | Literal["auto"]


class ReadOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    after_fabrication: Literal["cut", "keep"] = "cut"
    coercers: Mapping[str, Coercer] = {}
    aliases: Mapping[str, str] = {}
    exact: frozenset[str] | bool = False
    unknown_keys: UnknownKeys | Mapping[str, UnknownKeys] = "auto"
    unmarked: Switch = "auto"
    dialects: tuple[InstanceOf[Dialect], ...] = ()
    previews: bool = False
    starts_in_reasoning: bool = False


DEFAULTS = ReadOptions()
