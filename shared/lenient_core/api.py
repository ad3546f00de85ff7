"""All that an adapter needs of the core. Adapters import from here and nowhere else."""

from lenient_core.events import Call, Discard, Event, Preview, Reasoning, Retry, Text
from lenient_core.guards import do_not_stop_before, only_after
from lenient_core.messages import Ending, Fragment, Message, NativeCall
from lenient_core.models import protocols
from lenient_core.models.pages import Probe
from lenient_core.models.protocols import Client, Protocol
from lenient_core.models.servers import hosted_at
from lenient_core.options import OptionKeywords, Options
from lenient_core.report import transcripts
from lenient_core.report.explain import explain
from lenient_core.report.record import KEY, ToolCallError, carried, traced
from lenient_core.syntax.dialects import NATIVE
from lenient_core.syntax.lexing.json_values import spells
from lenient_core.tools.catalog import Binding, Catalog, answers_of, tools_of
from lenient_core.tools.definitions import parameters_of
from lenient_core.tools.effects import annotations
from lenient_core.tools.schema import descendants, regular
from lenient_core.tools.validator import Validator
from lenient_core.turn.attempt import Attempt
from lenient_core.turn.choice import Choice
from lenient_core.turn.fragments import Fragments
from lenient_core.turn.loop import Turn
from lenient_core.turn.memory import Memory
from lenient_core.turn.probe_round import ProbeRound
from lenient_core.turn.task import Outcome, Output, Piece, Request, Task
