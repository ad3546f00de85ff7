"""What each family of models was trained on, and what its chat template allows."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

from lenient_core.prompt import call_formats as formats
from lenient_core.prompt.call_formats import CallFormat
from lenient_core.prompt.instructions import Listing
from lenient_core.prompt.wording import GRANITE, SMOLLM, Wording


@dataclass(frozen=True)
class Family:
    """A model profile. docs/servers.md describes each field."""

    name: str
    call_format: CallFormat = formats.PLAIN
    listing: Listing = "signatures"
    wording: Wording = Wording()  # noqa: RUF009 (it is frozen)
    _: KW_ONLY
    hint: bool = False  # it misnames native tools, so the names are repeated
    leads: bool = False  # after a result, it is told what to do next
    copies_calls: bool = False  # shown its earlier call, it sends that again
    least_reasoning: str = ""  # its lowest level, if its reasoning cannot be switched off

    # Its usual chat template. What a probe finds comes first.
    shows_tools: bool = True
    shows_calls: bool = True
    system_role: bool = True
    user_after_tool: bool = True
    parallel_history: bool = True  # one message may hold several calls
    text_beside_calls: bool = True
    late_system: bool = True  # a system message need not be the first
    tools_after_results: bool = True  # False: they show only in a last message of the user's
    system_is_free: bool = True  # False: a system message would displace a default one
    id_length: int | None = None  # a call's id is exactly this many letters and digits
    id_form: str = ""  # a call's id tells its `name` and its `number` in the conversation

    # How it is recognised: a pattern for its names, and text that only its template holds.
    names: str = ""
    marks: Sequence[str] = ()

    @staticmethod
    def named(name: str) -> "Family":
        """Return a built-in family, to use or to change with `dataclasses.replace`."""
        for family in (DEFAULT, *reversed(FAMILIES)):
            if _bare(family.name) == _bare(name):
                return family
        known = ", ".join(sorted({family.name for family in (*FAMILIES, DEFAULT)}))
        raise ValueError(f"There is no family {name!r}. Give a Family, or one of: {known}.")


# It is no version: `qwen:32b` is not Qwen3.
_SIZE = re.compile(r"(?<![a-z\d.])\d+(?:\.\d+)?[bm](?![a-z])", re.IGNORECASE)

DEFAULT = Family("default")
_QWEN = Family("qwen", formats.HERMES, "json", hint=True, names="qwen|qwq|hermes")
_GEMMA = Family("gemma", formats.GEMMA, shows_tools=False, system_role=False)
_DEEPSEEK = Family("deepseek", formats.DEEPSEEK, "json", hint=True, names="deepseek")
_MISTRAL = Family(
    "mistral",
    formats.MISTRAL,
    "json",
    hint=True,
    user_after_tool=False,
    text_beside_calls=False,
    id_length=9,
    system_is_free=False,
    names="m[ia](?:s|x|nis|gis)tral|(?:dev|code)stral|pixtral",
    marks=["[AVAILABLE_TOOLS]", "[TOOL_CALLS]"],
)

# The first that matches counts, so a distilled or later model stands before its base.
FAMILIES = (
    replace(
        _DEEPSEEK,
        name="deepseek-v4",
        call_format=formats.DSML_V4,
        names=r"deepseek.?v4",
        marks=["｜DSML｜tool_calls"],
    ),
    replace(
        _DEEPSEEK,
        name="deepseek-v3.2",
        call_format=formats.DSML,
        names=r"deepseek.?v3[._]?2(?!.?exp|b)",
        marks=["｜DSML｜"],
    ),
    replace(_DEEPSEEK, shows_tools=False, marks=["<｜User｜>"]),
    replace(
        _QWEN,
        name="qwen3-coder",
        call_format=formats.QWEN_XML,
        names=r"qwen.?3(?:.?coder|[._][5-9](?!b)|[5-9](?:moe)?$|.?next.?coder)|ornith|nemotron.?3",
        marks=["<parameter="],
        late_system=False,
        system_is_free=False,
    ),
    replace(_QWEN, name="qwen3", names="qwen.?3"),
    replace(_QWEN, name="qwen2.5", names="qwen.?2", system_is_free=False),
    _QWEN,
    replace(
        _MISTRAL,
        call_format=formats.MISTRAL_IDS,
        names=r"mistral.?small.?3\.2",
        marks=["[CALL_ID]"],
    ),
    replace(
        _MISTRAL,
        call_format=formats.MISTRAL_ARGS,
        names=r"ministral.?3(?!b)|devstral.*(?:2507|2512)|devstral.(?:small.)?2\b",
        marks=["[ARGS]"],
    ),
    _MISTRAL,
    Family("smollm3", formats.HERMES, "json", shows_tools=False, names="smollm.?3"),
    Family(
        "smollm",
        wording=SMOLLM,
        copies_calls=True,
        leads=True,
        shows_tools=False,
        names="smollm",
        marks=["named SmolLM"],
    ),
    Family("granite4", formats.HERMES, "json", names="granite.?4|granite(?:moe)?hybrid"),
    Family(
        "granite",
        formats.GRANITE,
        "signatures",
        GRANITE,
        leads=True,
        shows_calls=False,
        names="granite",
    ),
    replace(
        _GEMMA,
        name="gemma4",
        shows_tools=True,
        system_role=True,
        names="gemma.?4(?!b)|functiongemma",
        marks=["<|tool_call>", "<start_function_call>"],
    ),
    replace(_GEMMA, names="gemma", marks=["<start_of_turn>"]),
    Family("phi", formats.PHI, "json", shows_tools=False, names=r"(?<![a-z])phi(?![a-z])"),
    Family("glm", formats.GLM, "json", names="glm", marks=["[gMASK]"]),
    Family(
        "kimi",
        formats.KIMI,
        "json",
        hint=True,
        names="kimi|moonshot",
        marks=["<|im_middle|>"],
        id_form=formats.KIMI.label,
        system_is_free=False,
    ),
    # Every server takes harmony's own form apart, even when it was given no tools.
    Family(
        "gpt-oss",
        formats.NEUTRAL,
        parallel_history=False,
        least_reasoning="low",
        names="gpt.?oss|harmony",
        marks=["<|channel|>"],
    ),
    Family(
        "llama",
        formats.LLAMA,
        "json",
        hint=True,
        parallel_history=False,
        names=r"(?<!o)llama.?(?:\d|_size)",  # Alone, the word names an architecture or a server.
        marks=["<|start_header_id|>", "<|header_start|>"],
    ),
)


def by_name(name: str) -> Family | None:
    name = _SIZE.sub("_size", name)
    return next((f for f in FAMILIES if re.search(f.names, name, re.IGNORECASE)), None)


def by_template(template: str) -> Family | None:
    return next((f for f in FAMILIES if any(mark in template for mark in f.marks)), None)


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
