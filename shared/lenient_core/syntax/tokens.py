"""The tokens of chat templates that are no part of a call."""


def deepseek(*words: str) -> tuple[str, ...]:
    tokens = [f"<｜{word.replace(' ', '▁')}｜>" for word in words]
    return (*tokens, *(token.replace("｜", "|") for token in tokens))


def _tags(*names: str) -> dict[str, str]:
    return {f"<{name}>": f"</{name}>" for name in names}


def _headers(*roles: str) -> list[str]:
    """Spell the start of a message from each role, as the common templates do."""
    templates = (
        "<|im_start|>{}",
        "<start_of_turn>{}",
        "<|turn>{}",
        "<|begin|>{}",
        "<|start_header_id|>{}<|end_header_id|>",
        "<|header_start|>{}<|header_end|>",
        "<|start_of_role|>{}<|end_of_role|>",
        "<|message_{}|>",
        "<|{}_start|>",
        "<|{}|>",
        "{}<|role_sep|>",
    )
    return [template.format(role) for template in templates for role in roles]


# What opens reasoning, and what closes it. With no closer of its own, any framing does.
REASONING = {
    **_tags("think", "thinking", "thought", "seed:think", "mm:think", "ernie:think"),
    **_tags("longcat_think", "think:opensource", "ifm|think", "ifm|think_fast", "ifm|think_faster"),
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel>thought": "<channel|>",
    "<|open|>think<|sep|>": "<|close|>think<|sep|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|inner_prefix|>": "<|inner_suffix|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|plamo:begin_think:plamo|>": "<|plamo:end_think:plamo|>",
    "<ctrl1>": "<ctrl2>",
    "<|think|>": "",
    "<|content_thinking|>": "",
}

MESSAGE_ENDS = ("<|end|>", "<|eom|>", "<|end_message|>")  # another message may follow

# Tokens that frame an answer. They end any reasoning, and are never shown. Nor is any other token
# of the form <|a_name|>, so only those that end reasoning or have another form need to be here.
FRAMING = (
    *_headers("assistant", "model"),
    "<|open|>response<|sep|>",
    "<|close|>response<|sep|>",
    "<|close|>message<|sep|>",
    "<|START_RESPONSE|>",
    "<|START_TEXT|>",
    "<|content|>",
    "<|content_text|>",
    *MESSAGE_ENDS,
    "<ctrl0>",
    "<seed:bos>",
    ">>>all\n",
)

# Headers that say what kind of message follows, as in gpt-oss's harmony, Muse and Inkling.
CHANNEL_OPENERS = ("<|start|>", "<|channel|>")
AUTHOR = "<|message_model|>"
HEADERS = (*CHANNEL_OPENERS, "to=self<", "to=user<", AUTHOR)

# What is left of Gemma 4's empty reasoning at the start of a reply, where a server strips tokens.
STRAY_THOUGHT = ("thought\n", "thought\r\n")

# Plain tags that a template puts around an answer. A prompt may ask for them too, so they are
# framing only around a call.
ANSWER_TAGS = _tags("answer", "response")

# A reply ends at any of these: its own end of turn, or the start of another speaker's.
ENDINGS = (
    *("<|im_end|>", "<|ernie:im_end|>", "<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|return|>"),
    *("<|endoftext|>", "<|end_of_text|>", "<|END_OF_TURN_TOKEN|>", "<|assistant_end|>"),
    *("<end_of_turn>", "<turn|>", "<eos>", "</s>", "<seed:eos>", "<|eos|>", "<|endofturn|>"),
    *("<|end_of_msg|>", "<|plamo:tag|>", "<|flush|>", "<|calls|>", "<|role_end|>", "[e~["),
    *("[INST]", "<|start|>user", "<|USER_TOKEN|>", "<|im_user|>"),
    *deepseek("end of sentence", "User"),
    *_headers("user", "system"),
)

# Tokens that prose or HTML could hold too, and the families whose templates have them.
OWNERS = {
    "</s>": ("mistral", "llama"),
    "[INST]": ("mistral", "llama"),
    "<eos>": ("gemma", "gemma4"),
}
ORDINARY_XML = "<result name="  # It opens an invented result only after a call.

# How a runtime hands a tool's result to the model. From the model itself, it is invented.
OBSERVATION = ("Observation:", "Observation 1:", "**Observation:**", "**Observation**:")
_RESULT_TAGS = _tags(
    *("function_results", "function_result", "function_response"),
    *("tool_response", "tool_result", "tool_results", "tool_output"),
)
RESULTS = {
    **_RESULT_TAGS,
    **{opener.replace(">", " "): end for opener, end in _RESULT_TAGS.items()},  # with attributes
    ORDINARY_XML: "</result>",
    "```tool_output": "```",
    "```tool_outputs": "```",
    "```tool_result": "```",
    "```tool_response": "```",
    "[TOOL_RESULTS]": "[/TOOL_RESULTS]",
    "[TOOL_RESULT]": "[END_TOOL_RESULT]",
    "<|tool_response>": "<tool_response|>",
    "<|tool_response|>": "<|assistant|>",
    "<|tool_response_start|>": "<|tool_response_end|>",
    "<|START_TOOL_RESULT|>": "<|END_TOOL_RESULT|>",
    "<start_function_response>": "<end_function_response>",
    "<|observation|>": "<|assistant|>",
    "<|im_start|>tool": "<|im_end|>",
    "<|start_of_role|>tool": "<|end_of_text|>",
    "<|start_header_id|>ipython": "<|eot_id|>",
    "<|start|>functions.": "<|end|>",
    "<|message_tool|>": "<|end_message|>",
    "function result<|role_sep|>": "<|message_sep|>",
    **{t: t.replace("begin", "end") for t in deepseek("tool outputs begin", "tool output begin")},
}

REASONING_CLOSERS = frozenset(filter(None, REASONING.values()))
OTHERS = (*REASONING, *REASONING_CLOSERS, *FRAMING, *HEADERS, *OBSERVATION, *STRAY_THOUGHT)
