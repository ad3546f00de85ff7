"""All that is known of one model on one server. The user comes first, then a probe, then a name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from lenient_core.models import families, protocols, servers
from lenient_core.models.families import Family
from lenient_core.models.findings import Findings
from lenient_core.models.protocols import Client
from lenient_core.models.servers import Server

_FRONTIER = re.compile(r"(?:^|[/.])(?:gpt-[3-9]|chatgpt|o[1-9](?:$|-)|claude|gemini|grok)")
_CLIENTS_DEFAULT = "gpt-3.5-turbo"  # the name that goes to a server which needs none
_UNDER_A_BILLION = re.compile(r"(?<![a-z0-9.])(?:\d{3}m|0[._]\d+b)(?![a-z0-9])")
_SHARED_ARCHITECTURES = ("deepseek2", "granite")  # also of GLM-4.7, Kimi and Granite 4
_REPORTED = ("context_size", "shows_tools", "shows_calls", "system_role")


@dataclass(frozen=True, slots=True)
class Profile:
    client: Client
    found: Findings
    server: Server
    family: Family
    frontier: bool
    tiny: bool
    shows_tools: bool
    shows_calls: bool
    system_role: bool
    own_parser: bool  # the server may take the family's form apart, even with no tools sent
    context_size: int | None
    assumed_size: int | None  # where the context's size is not known
    learnt: Mapping[str, Mapping[str, Any]]  # for the report: each fact's value and source

    def constraint(self, schema: dict[str, Any]) -> dict[str, Any]:
        """Return the request fields that hold the output to `schema`, if there are any."""
        return (self.server.constraint or self.client.protocol.constraint)(schema)


def profile_of(client: Client, found: Findings, chosen: Family | None = None) -> Profile:
    server, server_source = _server(client, found)
    family, source = _family(client, found, chosen)
    trusted = server.own_template or source == "option"  # Other servers may bring a template.
    lacks: dict[str, Any] = dict.fromkeys(found.lacks, False)
    remote = found.remote or (server is servers.OLLAMA and servers.is_cloud_tag(client.model))
    size = None if remote else client.context_size
    learnt = {
        "server": (server.name, server_source),
        "family": (family.name, source),
        **{fact: (getattr(found, fact), "probe") for fact in _REPORTED},
    }
    if size and found.server:
        learnt["context_size"] = (size, "client")
    return Profile(
        client,
        found,
        server,
        replace(family, **lacks),
        frontier=not chosen and _is_frontier(client, found, server),
        tiny=is_tiny(found, client.model),
        shows_tools=client.protocol.shows_tools
        and _first(found.shows_tools, family.shows_tools or not trusted),
        shows_calls=_first(found.shows_calls, family.shows_calls),
        system_role=_first(found.system_role, family.system_role or server is servers.OLLAMA),
        own_parser=_has_own_parser(found, server, family),
        context_size=size or found.context_size,
        assumed_size=None if remote else server.default_context,
        learnt=_reported(learnt),
    )


def _server(client: Client, found: Findings) -> tuple[Server, str | None]:
    if hosted := servers.hosted_at(urlsplit(client.url or "").hostname or ""):
        return hosted, "client"
    if found.server:
        return found.server, "probe"
    return servers.OLLAMA if client.protocol is protocols.OLLAMA else servers.UNKNOWN, None


def _has_own_parser(found: Findings, server: Server, family: Family) -> bool:
    """No server knows a form that the user has made up."""
    is_plain = family.call_format is families.DEFAULT.call_format
    if not is_plain and all(family.call_format != f.call_format for f in families.FAMILIES):
        return False
    return _first(found.own_parser, server.own_parsers and not is_plain)


def _reported(facts: Mapping[str, tuple[Any, str | None]]) -> dict[str, dict[str, Any]]:
    return {
        fact: {"value": value, "source": source}
        for fact, (value, source) in facts.items()
        if source and value is not None
    }


def is_tiny(found: Findings, name: str) -> bool:
    if found.parameters:
        return found.parameters < 10**9
    return bool(_UNDER_A_BILLION.search(f"{found.model} {name}".lower()))


def _family(client: Client, found: Findings, chosen: Family | None) -> tuple[Family, str | None]:
    """The first source that names a family counts, but the template tells its version."""
    if chosen:
        return chosen, "option"
    by_template = families.by_template(found.template)
    by_architecture = families.by_name(found.architecture)
    candidates = (
        (families.by_name(found.model) if found.model != client.model else None, "probe"),
        (by_template, "probe"),
        (None if found.architecture in _SHARED_ARCHITECTURES else by_architecture, "probe"),
        (families.by_name(client.model), "name"),
        (by_architecture, "probe"),
    )
    family, source = next(((f, s) for f, s in candidates if f), (families.DEFAULT, None))
    if by_template and by_template.name.startswith(family.name):
        return by_template, "probe"
    return family, source


def _is_frontier(client: Client, found: Findings, server: Server) -> bool:
    if found.server or client.protocol.local or not _FRONTIER.search(client.model.lower()):
        return False
    return server is servers.FRONTIER or not client.url or client.model != _CLIENTS_DEFAULT


def _first(found: bool | None, usual: bool) -> bool:
    return usual if found is None else found
