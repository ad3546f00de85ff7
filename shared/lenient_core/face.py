"""All that an adapter needs of the core. Adapters import from here and nowhere else."""

from lenient_core import wire
from lenient_core.events import Call, Discard, Event, Preview, Reasoning, Retry, Text
from lenient_core.guards import do_not_stop_before, only_after
from lenient_core.messages import (
    Ending,
    Fragment,
    Message,
    NativeCall,
    Outcome,
    Output,
    Piece,
    Request,
    Task,
)
from lenient_core.options import OptionKeywords, Options
from lenient_core.parsing.dialects import NATIVE
from lenient_core.profiles import protocols
from lenient_core.profiles.protocols import Client, Protocol
from lenient_core.repair.catalog import Binding, Catalog, tools_of
from lenient_core.repair.effects import annotations
from lenient_core.repair.validator import Validator
from lenient_core.report import transcripts
from lenient_core.report.explain import explain
from lenient_core.report.record import KEY, ToolCallError, carried, traced
from lenient_core.turn.choice import Choice
from lenient_core.turn.drivers import adrive, drive
from lenient_core.turn.fragments import Fragments
from lenient_core.turn.loop import Turn
from lenient_core.turn.memory import Memory
from lenient_core.wrapping import inner_of, routed, shown
