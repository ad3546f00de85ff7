"""Makes a model's `Capabilities` from its name, its family and what its server has said."""

import re
from typing import Any
from urllib.parse import urlsplit

from lenient_core.models import families, protocols, servers
from lenient_core.models.capabilities import Capabilities, Patch
from lenient_core.models.families import Family
from lenient_core.models.protocols import Client
from lenient_core.models.servers import Server

_FRONTIER_NAME = re.compile(r"(?:^|[/.])(?:gpt-[3-9]|chatgpt|o[1-9](?:$|-)|claude|gemini|grok)")
_CLIENTS_DEFAULT = "gpt-3.5-turbo"  # the name that goes to a server which needs none
_UNDER_A_BILLION = re.compile(r"(?<![a-z0-9.])(?:\d{3}m|0[._]\d+b)(?![a-z0-9])")
_SHARED_ARCHITECTURES = ("deepseek2", "granite")  # also of GLM-4.7, Kimi and Granite 4
_REPORTED = (
    "context_size",
    "trained_size",
    "size_is_default",
    "trims_silently",
    "shows_tools",
    "shows_calls",
    "system_role",
)
_FIELDS = Capabilities.__dataclass_fields__.keys()
_FRONTIER = dict.fromkeys(
    ("calls_natively", "holds_format", "listed_choice", "hides_reasoning", "clear_errors"), True
)


def capabilities_of(client: Client, found: Patch, chosen: Family | None = None) -> Capabilities:
    """`found` is the probe's patch, with what the server has said to identify the model."""
    server, server_source = _server(client, found)
    family, source = _family(client, found, chosen)
    in_cloud = server is servers.OLLAMA and servers.is_cloud(client.model, client.url)
    trims = found.get("trims_silently", server.trims_silently and not in_cloud)
    size = client.context_size if trims or server is not servers.OLLAMA else None
    size = size and min(size, found.get("trained_size", size))
    learnt = {
        "server": (server.name, server_source),
        "family": (family.name, source),
        **{fact: (found[fact], "probe") for fact in _REPORTED if fact in found},
        **({"context_size": (size, "client")} if size and "server" in found else {}),
    }
    sourced = {fact: {"value": value, "source": by} for fact, (value, by) in learnt.items() if by}
    return Capabilities(client, server, family, sourced).patched(
        {"trims_silently": trims, "tiny": is_tiny(found, client.model)},
        _of_family(family, server, trusted=server.own_template or source == "option"),
        _FRONTIER if not chosen and _is_frontier(client, found, server) else {},
        {name: found[name] for name in found.keys() & _FIELDS - {"server"}},
        {} if client.takes_tools and client.protocol.shows_tools else {"shows_tools": False},
        {"context_size": size, "size_is_default": False} if size else {},
        {} if _is_built_in(family) else {"own_form": True},  # No server knows a form of the user's.
    )


def _of_family(family: Family, server: Server, *, trusted: bool) -> Patch:
    """Unless the server is `trusted` to use the model's own template, it may bring a better one."""
    usual: dict[str, Any] = {name: getattr(family, name) for name in vars(family).keys() & _FIELDS}
    return usual | {
        "shows_tools": family.shows_tools or not trusted,
        "system_role": family.system_role or server is servers.OLLAMA,
        "own_form": not server.own_parsers or family.call_format is families.DEFAULT.call_format,
        "may_swallow": server.own_parsers,
    }


def _is_built_in(family: Family) -> bool:
    built_in = (families.DEFAULT, *families.FAMILIES)
    return any(family.call_format == each.call_format for each in built_in)


def _server(client: Client, found: Patch) -> tuple[Server, str | None]:
    if hosted := servers.hosted_at(urlsplit(client.url or "").hostname or ""):
        return hosted, "client"
    if "server" in found:
        return found["server"], "probe"
    return servers.OLLAMA if client.protocol is protocols.OLLAMA else servers.UNKNOWN, None


def is_tiny(found: Patch, name: str) -> bool:
    if found.get("parameters"):
        return bool(found["parameters"] < 10**9)
    return bool(_UNDER_A_BILLION.search(f"{found.get('model', '')} {name}".lower()))


def _family(client: Client, found: Patch, chosen: Family | None) -> tuple[Family, str | None]:
    """The first source that names a family counts, but the template tells its version."""
    if chosen:
        return chosen, "option"
    model, architecture = found.get("model", ""), found.get("architecture", "")
    by_template = families.by_template(found.get("template", ""))
    by_architecture = families.by_name(architecture)
    candidates = (
        (families.by_name(model) if model != client.model else None, "probe"),
        (by_template, "probe"),
        (None if architecture in _SHARED_ARCHITECTURES else by_architecture, "probe"),
        (families.by_name(client.model), "name"),
        (by_architecture, "probe"),
    )
    family, source = next(((f, s) for f, s in candidates if f), (families.DEFAULT, None))
    if by_template and by_template.name.startswith(family.name):
        return by_template, "probe"
    return family, source


def _is_frontier(client: Client, found: Patch, server: Server) -> bool:
    is_own_server = "server" in found or client.protocol.local
    if is_own_server or not _FRONTIER_NAME.search(client.model.lower()):
        return False
    return server is servers.FRONTIER or not client.url or client.model != _CLIENTS_DEFAULT
