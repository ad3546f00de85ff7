"""Asks a server about itself and its model. A driver carries each question."""

import re
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from lenient_core.profiles import protocols, servers
from lenient_core.profiles.protocols import Client
from lenient_core.profiles.servers import Server

Page = Mapping[str, Any]


@dataclass(slots=True)
class Probe:
    """The driver sets `page`: empty if the server has none, None if it could not be reached."""

    url: str
    body: Page | None = None  # with one, it is a POST
    page: Page | None = None


@dataclass(frozen=True, slots=True)
class Findings:
    """What a server has said. None means that it has not."""

    server: Server | None = None
    model: str = ""  # the model's real name
    architecture: str = ""
    parameters: int | None = None
    template: str = ""
    shows_tools: bool | None = None
    shows_calls: bool | None = None
    system_role: bool | None = None
    own_parser: bool | None = None  # one that takes calls apart even when no tools are sent
    system_prompt: str = ""  # used only if a request brings none
    context_size: int | None = None
    loaded: bool = True  # if not, the context size can be asked for later


Asking = Generator[Probe, None, Findings]


def ask(client: Client) -> Asking:
    """Find out what can be. A page of an unexpected shape counts as no page."""
    if not client.url or servers.hosted_at(urlsplit(client.url).hostname or ""):
        return Findings()
    base = client.url.rstrip("/")
    if client.protocol is protocols.OLLAMA:
        return (yield from _ollama(base, client.model, Findings()))
    listing = yield from _page(f"{base}/models")
    found = _card(listing, client.model)
    if listing is None or not base.endswith("/v1"):
        return found
    # Behind a proxy or in an old version, a server may not sign its list of models.
    for server in [found.server] if found.server else [servers.LLAMA_CPP, servers.OLLAMA]:
        if more := _OWN_PAGES.get(server.name):
            found = yield from more(base.removesuffix("/v1"), client.model, found)
        if found.server:
            break
    return found


def context_in_use(url: str, model: str, found: Findings) -> Asking:
    """Ollama chooses the size by the machine, and tells it only while the model is loaded."""
    running = yield from _page(f"{url.rstrip('/').removesuffix('/v1')}/api/ps")
    if _get(running, list, "models") is None:
        return found
    entry = _entry(running, "models", "name", model, f"{model}:latest")
    return replace(found, context_size=_get(entry, int, "context_length"), loaded=bool(entry))


def _card(listing: Page | None, model: str) -> Findings:
    cards = _get(listing, list, "data") or []
    card = _entry(listing, "data", "id", model, f"{model}:latest")
    card = card or (cards[0] if len(cards) == 1 else None)  # Such a server takes any name.
    owner, name = _get(card, str, "owned_by"), _get(card, str, "id")
    server = next((each for each in servers.SERVERS if owner in each.owners), None)
    return Findings(
        server or (servers.TGI if owner and owner == name else None),
        model=_get(card, str, "root") or name or "",
        parameters=_get(card, int, "meta", "n_params"),
        context_size=_get(card, int, "max_model_len") or _get(card, int, "meta", "n_ctx"),
    )


def _ollama(root: str, model: str, found: Findings) -> Asking:
    shown = yield from _page(f"{root}/api/show", {"model": model})
    if not shown or not shown.keys() & {"modelfile", "template", "capabilities"}:
        return found
    template, modelfile = (_get(shown, str, key) or "" for key in ("template", "modelfile"))
    parser = re.search(r"^PARSER\s+(\S+)", modelfile, re.MULTILINE)
    capabilities = _get(shown, list, "capabilities")
    # With a renderer, or the GGUF's own template, the Go template is a stub that tells nothing.
    in_use = not re.search("^RENDERER", modelfile, re.MULTILINE)
    size = re.search(r"^num_ctx\s+(\d+)", _get(shown, str, "parameters") or "", re.MULTILINE)
    found = Findings(
        servers.OLLAMA,
        model=parser[1] if parser else _get(shown, str, "model_info", "general.basename") or "",
        architecture=_get(shown, str, "details", "family") or "",
        parameters=_get(shown, int, "model_info", "general.parameter_count"),
        template=template,
        shows_tools=None if capabilities is None else "tools" in capabilities,
        shows_calls=".ToolCalls" in template if in_use and ".Tools" in template else None,
        own_parser=bool(parser),
        system_prompt=_get(shown, str, "system") or "",
        context_size=size and int(size[1]),
    )
    return found if size else (yield from context_in_use(root, model, found))


def _llama_cpp(root: str, model: str, found: Findings) -> Asking:
    props = yield from _page(f"{root}/props")
    if not props or not props.keys() & {"chat_template", "chat_template_caps"}:
        return found
    size = _get(props, int, "default_generation_settings", "n_ctx")
    return replace(
        found,
        server=servers.LLAMA_CPP,
        model=re.split(r"[/\\]", _get(props, str, "model_path") or found.model)[-1],
        template=_get(props, str, "chat_template") or "",
        shows_tools=_get(props, bool, "chat_template_caps", "supports_tools"),
        shows_calls=_get(props, bool, "chat_template_caps", "supports_tool_calls"),
        system_role=_get(props, bool, "chat_template_caps", "supports_system_role"),
        context_size=size or found.context_size,
    )


def _sglang(root: str, model: str, found: Findings) -> Asking:
    about = yield from _page(f"{root}/model_info")
    return replace(found, model=_get(about, str, "model_path") or found.model)


def _lm_studio(root: str, model: str, found: Findings) -> Asking:
    about = _entry((yield from _page(f"{root}/api/v1/models")), "models", "key", model)
    loaded = next(iter(_get(about, list, "loaded_instances") or ()), None)
    return replace(
        found,
        architecture=_get(about, str, "architecture") or "",
        context_size=_get(loaded, int, "config", "context_length"),
    )


def _tgi(root: str, model: str, found: Findings) -> Asking:
    about = yield from _page(f"{root}/info")
    if name := _get(about, str, "model_id"):
        return replace(found, model=name, context_size=_get(about, int, "max_input_tokens"))
    return replace(found, server=None)


_OWN_PAGES: Mapping[str, Callable[[str, str, Findings], Asking]] = {
    servers.OLLAMA.name: _ollama,
    servers.LLAMA_CPP.name: _llama_cpp,
    servers.SGLANG.name: _sglang,
    servers.LM_STUDIO.name: _lm_studio,
    servers.TGI.name: _tgi,
}


def _page(url: str, body: Page | None = None) -> Generator[Probe, None, Page | None]:
    probe = Probe(url, body)
    yield probe
    return probe.page


def _entry(page: Page | None, listed: str, key: str, *names: str) -> Any:
    return next((e for e in _get(page, list, listed) or () if _get(e, str, key) in names), None)


def _get(page: Any, kind: type, *path: str) -> Any:
    """Return the value at `path`, if there is one of that kind."""
    for key in path:
        page = page.get(key) if isinstance(page, Mapping) else None
    return page if isinstance(page, kind) else None
