"""What each server does, and what its errors mean.

A listed wording only saves requests: an error that is not listed is stepped down from too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from fnmatch import fnmatch
from typing import Any
from urllib.parse import urlsplit

from lenient_core.models.protocols import Constraint


class Cause(Enum):
    TOOLS = "it takes no tools"
    CHOICE = "it does not take that tool_choice"
    SYSTEM = "the template has no system role"
    TEMPLATE = "the template refuses the messages"
    CONSTRAINT = "it cannot constrain output"
    SCHEMA = "it cannot use this schema"
    HISTORY = "it cannot read an earlier call"
    REPLY = "its parser failed on the reply"
    EMPTY = "nothing of the reply arrived"
    OVERFLOW = "the conversation does not fit its context"
    CRASH = "it could not run the model"
    UNKNOWN = "it refused the request"
    OTHER = "the fault is not in the request"


@dataclass(frozen=True, slots=True)
class Server:
    name: str
    hosts: Sequence[str] = ()  # of a hosted service, which is never probed; `*` is any text
    owners: Sequence[str] = ()  # its `owned_by` in /v1/models
    # Patterns for its error messages. A group named `reply` quotes what the model wrote.
    errors: Mapping[str, Cause] = field(default_factory=dict)
    named_choice: bool = True  # `tool_choice` may name a tool
    own_template: bool = False  # it renders the model's template, whether that shows tools or not
    own_parsers: bool = False  # they take a family's calls apart even when no tools are sent
    trims_silently: bool = False  # it drops what does not fit the context
    default_context: int | None = None
    reasoning_field: str = ""  # of a message in OpenAI's format, from which a template gets it
    reasoning_off: Mapping[str, Any] = field(default_factory=dict)  # fields of such a request
    constraint: Constraint | None = None  # if it is not the protocol's


def _tgi_constraint(schema: dict[str, Any]) -> dict[str, Any]:
    return {"response_format": {"type": "json", "value": schema}} if "properties" in schema else {}


_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False, "reasoning_effort": "low"}}

UNKNOWN = Server("unknown")
FRONTIER = Server(
    "frontier API",
    hosts=[
        *("openai.com", "anthropic.com", "googleapis.com", "x.ai"),
        # Other hosts of these two clouds are their customers' own machines.
        *("openai.azure.com", "ai.azure.com", "cognitiveservices.azure.com"),
        *("api.cognitive.microsoft.com", "bedrock*.amazonaws.com", "bedrock*.api.aws"),
    ],
)
OLLAMA = Server(
    "Ollama",
    owners=["library", "ollama"],
    errors={
        "does not support tools": Cause.TOOLS,
        "no user query found in messages": Cause.OVERFLOW,  # Ollama has dropped the question.
        "(?:server|runner) process (?:has terminated|no longer running)": Cause.CRASH,
        "while running the model|runner has unexpectedly stopped": Cause.CRASH,
        "requires more (?:system|gpu) memory|timed out waiting for llama": Cause.CRASH,
        "(?:empty|undeclared) Glimmer function|parse Glimmer call|Glimmer recipient": Cause.REPLY,
        "error parsing tool call: raw='(?P<reply>.*)', err=": Cause.REPLY,
        "failed to parse (?:JSON|XML|Laguna)|empty function name|XML syntax error": Cause.REPLY,
        r"^(?:unexpected )?EOF$|^invalid character |^json: cannot unmarshal": Cause.REPLY,
        "^unexpected end of JSON input|tool '.*' not found": Cause.REPLY,
        "mismatched arg_key|incomplete GLM tool call|invalid tool call arguments": Cause.REPLY,
        r"message\.tool_calls\.\d+\.function\.arguments": Cause.REPLY,  # its client's validation
        "invalid JSON schema": Cause.SCHEMA,
    },
    own_parsers=True,
    trims_silently=True,
    default_context=4096,
    reasoning_field="reasoning",
)
LLAMA_CPP = Server(
    "llama.cpp",
    owners=["llamacpp"],
    errors={
        "param requires --jinja|Unsupported param: tools": Cause.TOOLS,
        r"Failed to parse input at pos \d+: (?P<reply>.*)": Cause.REPLY,
        "does not match the expected peg": Cause.REPLY,
        "Failed to parse tool call arguments as JSON": Cause.HISTORY,
        "schema conversion failed|failed to parse grammar|JSON schema error at": Cause.SCHEMA,
    },
    named_choice=False,
    reasoning_field="reasoning_content",
    reasoning_off=_NO_THINKING,
)
LLAMA_SWAP = Server("llama-swap", owners=["llama-swap"])  # until it tells what is behind it
VLLM = Server(
    "vLLM",
    owners=["vllm"],
    errors={
        "requires --(?:enable-auto-tool-choice|tool-call-parser)": Cause.TOOLS,
        "schema contains features|Failed to transform json schema|Grammar error": Cause.SCHEMA,
    },
    own_template=True,
    reasoning_field="reasoning",
    reasoning_off=_NO_THINKING,
)
SGLANG = Server(
    "SGLang",
    owners=["sglang"],
    errors={"Failed to compile json grammar": Cause.SCHEMA},
    own_template=True,
    reasoning_field="reasoning_content",
    reasoning_off=_NO_THINKING,
)
LM_STUDIO = Server(
    "LM Studio",
    owners=["organization_owner", "organization-owner"],
    errors={"Invalid tool_choice type": Cause.CHOICE},
    named_choice=False,
    reasoning_field="reasoning_content",
)
TGI = Server(
    "TGI",
    errors={
        "Failed to parse generated text": Cause.REPLY,
        "grammar is not valid": Cause.SCHEMA,
    },
    constraint=_tgi_constraint,
)
OPENROUTER = Server(
    "OpenRouter",
    hosts=["openrouter.ai"],
    errors={
        "No endpoints found that support tool use": Cause.TOOLS,
        "No endpoints found that support the provided 'tool_choice'": Cause.CHOICE,
        "Tool call validation failed": Cause.REPLY,
    },
)
GROQ = Server(
    "Groq",
    hosts=["groq.com"],
    errors={
        "`tool calling` is not supported": Cause.TOOLS,
        "Tool choice is none, but model called a tool|Failed to call a function": Cause.REPLY,
    },
)
SERVERS = (FRONTIER, OLLAMA, LLAMA_CPP, LLAMA_SWAP, VLLM, SGLANG, LM_STUDIO, TGI, OPENROUTER, GROQ)

# What a chat template raises, which every server relays in its own wrapping.
TEMPLATE_ERRORS = {
    "system (?:role|message|prompt)s? (?:is |are )?not supported": Cause.SYSTEM,
    "roles must alternate|Template error|Jinja Exception|Unexpected role": Cause.TEMPLATE,
    "System message must be at the beginning": Cause.TEMPLATE,
}


def hosted_at(host: str) -> Server | None:
    return next((s for s in SERVERS for h in s.hosts if fnmatch(f".{host}", f"*.{h}")), None)


def is_cloud(model: str, url: str | None) -> bool:
    """Whether Ollama runs the model in its cloud."""
    return model.endswith((":cloud", "-cloud")) or urlsplit(url or "").hostname == "ollama.com"
