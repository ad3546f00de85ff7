"""What the system message says of the tools."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal

from lenient_core.prompt.call_formats import CallFormat
from lenient_core.prompt.escaping import inert
from lenient_core.prompt.listing import describe
from lenient_core.prompt.wording import EXAMPLES, Wording
from lenient_core.tools.catalog import Catalog, Tool, tools_of
from lenient_core.tools.schema import Schema

Listing = Literal["signatures", "json"] | Callable[[Mapping[str, Any]], str]

_KEPT_BY_OLLAMA = {"type", "items", "description", "enum", "title", "default"}


def shown_names(catalog: Catalog) -> dict[str, str]:
    """Small models cut a dotted name in two, so show it with underscores where that is safe."""
    plain = {re.sub(r"[\W_]", "", name).casefold() for name in catalog}
    return {
        name: name.replace(".", "_") if len(plain) == len(catalog) else name for name in catalog
    }


def listed(tool: Tool, name: str, listing: Listing) -> str:
    if listing == "signatures":
        return describe(tool, name)
    function = {"name": name, "description": tool.description, "parameters": tool.schema.node}
    if callable(listing):
        return listing(function)
    return json.dumps({"type": "function", "function": function}, ensure_ascii=False, default=str)


def taught(template: str, listing: str, form: CallFormat) -> str:
    examples = {name: form.write(calls) for name, calls in EXAMPLES.items()}
    return template.format(listing=inert(listing), several=form.several, form=form.form, **examples)


def hint(catalog: Catalog, names: tuple[str, ...], wording: Wording, *, stripped: bool) -> str:
    """Remind a model with native tools of their names, and of what its client has `stripped`."""
    tools = [tools_of(catalog)[name] for name in names if stripped]
    listing = "\n".join(filter(None, map(_stripped_parts, tools)))
    lines = [wording.hint.format(names=", ".join(names))]
    return "\n".join(
        [*lines, wording.hint_arguments.format(listing=inert(listing))] if listing else lines
    )


def _stripped_parts(tool: Tool) -> str:
    """Describe the parameters that lose a keyword, without the descriptions that get through."""
    root = tool.schema.node
    fields = {
        key: {word: value for word, value in field.node.items() if word != "description"}
        for key, field in tool.schema.properties.items()
        if field.node.keys() - _KEPT_BY_OLLAMA
    }
    definitions = root.get("$defs", {})
    schema = Schema(
        {"properties": fields, "required": [*fields], "$defs": definitions}, definitions
    )
    return describe(Tool(tool.name, "", schema), tool.name) if fields else ""
