"""`LenientLLM(llm)`: dependable tool calls for LlamaIndex."""

from importlib.util import find_spec

if find_spec("llama_index") is None or find_spec("llama_index.core") is None:
    raise ImportError(
        "LenientLLM needs LlamaIndex. Install lenient-tool-calls with its `llamaindex` extra: "
        'pip install "lenient-tool-calls[llamaindex]"'
    )

from lenient_core.api import ToolCallError, explain
from llamaindex_lenient.llm import LenientLLM

__all__ = ["LenientLLM", "ToolCallError", "explain"]
