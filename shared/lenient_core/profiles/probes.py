"""Asks a server about itself and its model. A driver carries each question."""

import re
from collections.abc import Callable, Generator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from lenient_core.profiles import protocols, rendering, servers, template_source
from lenient_core.profiles.findings import Asking, Page, page_at, value_at
from lenient_core.profiles.findings import Findings as Findings
from lenient_core.profiles.findings import Probe as Probe
from lenient_core.profiles.protocols import Client


def ask(client: Client) -> Asking:
    """Find out what can be. A page of an unexpected shape counts as no page."""
    if not client.url or servers.hosted_at(urlsplit(client.url).hostname or ""):
        return Findings()
    base = client.url.rstrip("/")
    if client.protocol is protocols.OLLAMA:
        return (yield from _ollama(base, client.model, Findings()))
    listing = yield from page_at(f"{base}/models")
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


def _context_in_use(root: str, model: str, found: Findings) -> Asking:
    """Ollama chooses the size by the machine, and tells it only while the model is loaded."""
    running = yield from page_at(f"{root}/api/ps")
    if value_at(running, list, "models") is None:
        return found
    entry = _entry(running, "models", "name", model, f"{model}:latest")
    return replace(found, context_size=value_at(entry, int, "context_length"), loaded=bool(entry))


def _card(listing: Page | None, model: str) -> Findings:
    cards = value_at(listing, list, "data") or []
    card = _entry(listing, "data", "id", model, f"{model}:latest")
    # A server of one model takes any name. mlx-lm signs no card, and lists what it has cached.
    if not card and len(cards) == 1 and value_at(cards[0], str, "owned_by"):
        card = cards[0]
    owner, name = value_at(card, str, "owned_by"), value_at(card, str, "id")
    server = next((each for each in servers.SERVERS if owner in each.owners), None)
    return Findings(
        server or (servers.TGI if owner and owner == name else None),
        model=value_at(card, str, "root") or name or "",
        parameters=value_at(card, int, "meta", "n_params"),
        context_size=value_at(card, int, "max_model_len") or value_at(card, int, "meta", "n_ctx"),
    )


def _ollama(root: str, model: str, found: Findings) -> Asking:
    shown = yield from page_at(f"{root}/api/show", {"model": model})
    if not shown or not shown.keys() & {"modelfile", "template", "capabilities"}:
        return found
    template, modelfile, settings = (
        value_at(shown, str, key) or "" for key in ("template", "modelfile", "parameters")
    )
    parser = re.search(r"^PARSER\s+(\S+)", modelfile, re.MULTILINE)
    capabilities = value_at(shown, list, "capabilities")
    size = re.search(r"^num_ctx\s+(\d+)", settings, re.MULTILINE)
    found = Findings(
        servers.OLLAMA,
        model=parser[1] if parser else value_at(shown, str, "model_info", "general.basename") or "",
        architecture=value_at(shown, str, "details", "family") or "",
        parameters=value_at(shown, int, "model_info", "general.parameter_count"),
        template=template,
        shows_tools=None if capabilities is None else "tools" in capabilities,
        own_parser=bool(parser),
        system_prompt=value_at(shown, str, "system") or None,
        own_penalty=bool(re.search(r"^repeat_(?:penalty|last_n)\s", settings, re.MULTILINE)),
        context_size=size and int(size[1]),
    )
    if shown.get("remote_host") or servers.is_cloud_tag(model):
        about = value_at(shown, Mapping, "model_info") or {}
        lengths = (value_at(about, int, key) for key in about if key.endswith(".context_length"))
        return replace(found, remote=True, context_size=next(lengths, None))
    if not re.search("^RENDERER", modelfile, re.MULTILINE):  # With one, the template is not used.
        found = template_source.read(found)
    return found if size else (yield from _context_in_use(root, model, found))


def _llama_cpp(root: str, model: str, found: Findings) -> Asking:
    swapped = found.server is servers.LLAMA_SWAP
    props = {} if swapped else (yield from page_at(f"{root}/props"))
    routed = found.server is not None and props is not None and not _has_template(props)
    if routed:  # Asked this way, llama.cpp's router does not load the model; llama-swap does.
        props = yield from page_at(
            f"{root}/props?{urlencode({'model': model, 'autoload': 'false'})}"
        )
    if not props or not _has_template(props):
        return replace(found, loaded=not routed)
    # The capabilities are those of the template for requests with no tools.
    for_tools = value_at(props, str, "chat_template_tool_use")
    caps = None if for_tools else props.get("chat_template_caps")
    found = replace(
        found,
        server=servers.LLAMA_CPP,
        model=re.split(r"[/\\]", value_at(props, str, "model_path") or found.model)[-1],
        template=for_tools or value_at(props, str, "chat_template") or "",
        shows_tools=value_at(caps, bool, "supports_tools"),
        shows_calls=value_at(caps, bool, "supports_tool_calls"),
        system_role=value_at(caps, bool, "supports_system_role"),
        context_size=value_at(props, int, "default_generation_settings", "n_ctx")
        or found.context_size,
    )
    route = f"{root}/upstream/{quote(model)}" if swapped else root

    def render(request: Page) -> Generator[Probe, None, str | None]:
        page = yield from page_at(
            f"{route}/apply-template", {"model": model, **request}, refusable=True
        )
        return None if page is None else value_at(page, str, "prompt") or ""

    return (yield from rendering.seen(render, template_source.read(found)))


def _has_template(props: Page) -> bool:
    return bool(props.get("chat_template")) or "chat_template_caps" in props


def _vllm(root: str, model: str, found: Findings) -> Asking:
    def render(request: Page) -> Generator[Probe, None, str | None]:
        page = yield from page_at(f"{root}/tokenize", {"model": model, **request}, refusable=True)
        if tokens := value_at(page, list, "tokens"):
            page = yield from page_at(f"{root}/detokenize", {"model": model, "tokens": tokens})
        return None if page is None else value_at(page, str, "prompt") or ""

    return rendering.seen(render, found)


def _sglang(root: str, model: str, found: Findings) -> Asking:
    about = yield from page_at(f"{root}/model_info")
    return replace(found, model=value_at(about, str, "model_path") or found.model)


def _lm_studio(root: str, model: str, found: Findings) -> Asking:
    about = _entry((yield from page_at(f"{root}/api/v1/models")), "models", "key", model)
    loaded = next(iter(value_at(about, list, "loaded_instances") or ()), None)
    return replace(
        found,
        architecture=value_at(about, str, "architecture") or "",
        context_size=value_at(loaded, int, "config", "context_length"),
    )


def _tgi(root: str, model: str, found: Findings) -> Asking:
    about = yield from page_at(f"{root}/info")
    if name := value_at(about, str, "model_id"):
        return replace(found, model=name, context_size=value_at(about, int, "max_input_tokens"))
    return replace(found, server=None)


_OWN_PAGES: Mapping[str, Callable[[str, str, Findings], Asking]] = {
    servers.OLLAMA.name: _ollama,
    servers.LLAMA_CPP.name: _llama_cpp,
    servers.LLAMA_SWAP.name: _llama_cpp,
    servers.VLLM.name: _vllm,
    servers.SGLANG.name: _sglang,
    servers.LM_STUDIO.name: _lm_studio,
    servers.TGI.name: _tgi,
}


def _entry(page: Page | None, listed: str, key: str, *names: str) -> Any:
    return next(
        (e for e in value_at(page, list, listed) or () if value_at(e, str, key) in names), None
    )
