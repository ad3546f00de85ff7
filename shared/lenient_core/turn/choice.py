"""Which tools a reply may call, and whether it must. Enforced here, since some servers do not."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lenient_core.events import Call, Rejection
from lenient_core.prompt.wording import ONLY_ALLOWED
from lenient_core.reply.reading import Verdict
from lenient_core.tools.catalog import Catalog


@dataclass(frozen=True, slots=True)
class Choice:
    allowed: tuple[str, ...]  # empty if tools are switched off
    forced: bool = False
    spelling: str = "mode"  # the caller gave a "mode", a tool's "name", or a "list" of tools

    @classmethod
    def read(cls, given: Any, catalog: Catalog) -> "Choice":
        """Read a `tool_choice`, in any framework's spelling."""
        if isinstance(given, Mapping):
            if given.get("type") == "allowed_tools":
                listed = given.get("allowed_tools", given)
                names = [_bound(name, catalog) for name in map(_name, listed["tools"]) if name]
                return cls(tuple(names), bool(names) and listed.get("mode") == "required", "list")
            if name := _name(given):
                return cls((_bound(name, catalog),), True, "name")
            kind = given.get("type")  # {"type": "any"}, or one of a provider's built-in tools
            given = kind if kind in ("none", "any", "required") else None
        if given in (None, False, "auto"):
            return cls(tuple(catalog))
        if given == "none":
            return cls(())
        if given in (True, "any", "required"):
            return cls(tuple(catalog), forced=bool(len(catalog)))
        return cls((_bound(given, catalog),), True, "name")

    @property
    def only_tool(self) -> str | None:
        return self.allowed[0] if self.forced and len(self.allowed) == 1 else None

    def enforce(self, verdict: Verdict) -> Verdict:
        if isinstance(verdict, Call) and verdict.name not in self.allowed:
            message = ONLY_ALLOWED.format(names=", ".join(self.allowed))
            return Rejection(verdict.name, "", "wrong_tool", message, verdict.args)
        return verdict


def _name(tool: Mapping[str, Any]) -> str | None:
    name: str | None = tool.get("function", tool).get("name")
    return name


def _bound(name: str, catalog: Catalog) -> str:
    if name not in catalog:
        raise ValueError(
            f"tool_choice is {name!r}, but no tool of that name is bound. "
            f"Use 'auto', 'any', 'none' or one of: {', '.join(catalog)}."
        )
    return name
