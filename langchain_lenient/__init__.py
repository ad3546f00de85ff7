"""`ChatLenient(model)`: dependable tool calls for LangChain and LangGraph."""

from importlib.util import find_spec

if find_spec("langchain_core") is None:
    raise ImportError(
        "ChatLenient needs LangChain. Install lenient-tool-calls with its `langchain` extra: "
        'pip install "lenient-tool-calls[langchain]"'
    )

from langchain_lenient.chat_model import ChatLenient
from langchain_lenient.errors import ToolCallError
from lenient_core.api import explain

__all__ = ["ChatLenient", "ToolCallError", "explain"]
