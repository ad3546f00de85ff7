"""Asks a server about itself and its model. A driver carries each question."""

import json
import re
from collections.abc import Callable, Generator, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from lenient_core.models import protocols, rendering, servers, template_source
from lenient_core.models.pages import Asking, Found, Page, Probe, page_at, value_at
from lenient_core.models.protocols import Client

LOAD_SECONDS = 300  # Ollama gives up then too.
_TRAINED_SIZE = r"[^.]+\.context_length"


def ask(client: Client) -> Asking:
    """Find out what can be. A page of an unexpected shape counts as no page."""
    if not client.url or servers.hosted_at(urlsplit(client.url).hostname or ""):
        return {}
    found = yield from _asked_at(client.url.rstrip("/"), client)
    return {name: value for name, value in found.items() if value is not None}


def _asked_at(base: str, client: Client) -> Asking:
    if client.protocol is protocols.OLLAMA:
        return (yield from _ollama(base, client, {}))
    listing = yield from page_at(f"{base}/models")
    found = _card(listing, client.model)
    if listing is None or not base.endswith("/v1"):
        return found
    # Behind a proxy or in an old version, a server may not sign its list of models.
    for server in [found["server"]] if found["server"] else [servers.LLAMA_CPP, servers.OLLAMA]:
        if more := _OWN_PAGES.get(server.name):
            found = yield from more(base.removesuffix("/v1"), client, found)
        if found["server"]:
            break
    return found


def _context_in_use(root: str, model: str, found: Found) -> Asking:
    """Ollama chooses the size by the machine, and tells it only while the model is loaded."""
    running = yield from page_at(f"{root}/api/ps")
    if value_at(running, list, "models") is None:
        return found
    entry = _running(running, model)
    return found | {"context_size": value_at(entry, int, "context_length"), "unloaded": not entry}


class Loaded(NamedTuple):
    size: int | None  # None if the load has failed
    on_gpu: bool = False  # all of it


def load(client: Client, size: int | None) -> Generator[Probe, None, Loaded | None]:
    """Have Ollama load the model, at `size` or else at its default. None is for no verdict."""
    root = (client.url or "").rstrip("/").removesuffix("/v1")
    options = json.loads(client.load_options) | ({"num_ctx": size} if size else {})
    body = {"model": client.model, "messages": [], "stream": False, "options": options}
    yield (loading := Probe(f"{root}/api/chat", body, refusable=True, seconds=LOAD_SECONDS))
    if loading.page is None and not loading.timed_out:
        return None
    if not loading.page or "error" in loading.page:
        return Loaded(None)
    running = yield from page_at(f"{root}/api/ps")
    # Ollama lists the same weights under the name that first loaded them. They expire last now.
    models = value_at(running, list, "models") or [None]
    entry = _running(running, client.model) or max(models, key=_expiry)
    held, on_gpu = value_at(entry, int, "size"), value_at(entry, int, "size_vram")
    size = value_at(entry, int, "context_length") or size
    return Loaded(size, on_gpu=bool(held and (on_gpu or 0) >= held))


def _running(page: Page | None, model: str) -> Any:
    names = (model.lower(), f"{model.lower()}:latest")
    entries = value_at(page, list, "models") or ()
    return next((e for e in entries if (value_at(e, str, "name") or "").lower() in names), None)


def _expiry(entry: Any) -> str:
    return value_at(entry, str, "expires_at") or ""


def _card(listing: Page | None, model: str) -> Found:
    cards = value_at(listing, list, "data") or []
    card = _entry(listing, "data", "id", model, f"{model}:latest")
    # A server of one model takes any name. mlx-lm signs no card, and lists what it has cached.
    if not card and len(cards) == 1 and value_at(cards[0], str, "owned_by"):
        card = cards[0]
    owner, name = value_at(card, str, "owned_by"), value_at(card, str, "id")
    server = next((each for each in servers.SERVERS if owner in each.owners), None)
    return {
        "server": server or (servers.TGI if owner and owner == name else None),
        "model": value_at(card, str, "root") or name,
        "parameters": value_at(card, int, "meta", "n_params"),
        "context_size": value_at(card, int, "max_model_len")
        or value_at(card, int, "meta", "n_ctx"),
    }


def _ollama(root: str, client: Client, found: Found) -> Asking:
    shown = yield from page_at(f"{root}/api/show", {"model": client.model})
    if not shown or not shown.keys() & {"modelfile", "template", "capabilities"}:
        return found
    found = _shown_by_ollama(shown)
    in_cloud = shown.get("remote_host") or servers.is_cloud(client.model, client.url)
    if not (in_cloud or _setting(shown, "modelfile", "RENDERER")):  # Else the template is unused.
        found = template_source.read(found)
    if in_cloud or value_at(shown, str, "details", "format") == "safetensors":  # That is MLX.
        return found | {"trims_silently": False, "context_size": found["trained_size"]}
    if found["context_size"]:
        return found
    found["size_is_default"] = True
    return (yield from _context_in_use(root, client.model, found))


def _shown_by_ollama(shown: Page) -> Found:
    parser, size = _setting(shown, "modelfile", "PARSER"), _setting(shown, "parameters", "num_ctx")
    capabilities = value_at(shown, list, "capabilities")
    about = value_at(shown, Mapping, "model_info") or {}
    lengths = (value_at(about, int, key) for key in about if re.fullmatch(_TRAINED_SIZE, key))
    return {
        "server": servers.OLLAMA,
        "model": parser or value_at(shown, str, "model_info", "general.basename"),
        "architecture": value_at(shown, str, "details", "family"),
        "parameters": value_at(shown, int, "model_info", "general.parameter_count"),
        "template": value_at(shown, str, "template"),
        "shows_tools": None if capabilities is None else "tools" in capabilities,
        "own_form": not parser,
        "may_swallow": False,
        "system_prompt": value_at(shown, str, "system") or None,
        "own_penalty": bool(_setting(shown, "parameters", "repeat_(?:penalty|last_n)")),
        "trained_size": next(lengths, None),
        "context_size": int(size) if size.isdecimal() else None,
    }


def _setting(shown: Page, text: str, name: str) -> str:
    """Read a line such as `num_ctx 8192` out of one of the page's texts."""
    line = re.search(rf"^{name}\s+(\S+)", value_at(shown, str, text) or "", re.MULTILINE)
    return line[1] if line else ""


def _llama_cpp(root: str, client: Client, found: Found) -> Asking:
    model, swapped = client.model, found["server"] is servers.LLAMA_SWAP
    props = {} if swapped else (yield from page_at(f"{root}/props"))
    routed = found["server"] is not None and props is not None and not _has_template(props)
    if routed:  # Asked this way, llama.cpp's router does not load the model; llama-swap does.
        query = urlencode({"model": model, "autoload": "false"})
        props = yield from page_at(f"{root}/props?{query}")
    if not props or not _has_template(props):
        return found | {"unloaded": routed or None}
    url = f"{root}/upstream/{quote(model)}/apply-template" if swapped else f"{root}/apply-template"

    def render(request: Page) -> Generator[Probe, None, str | None]:
        return _prompt_in((yield from page_at(url, _as_sent(request, client), refusable=True)))

    return (yield from rendering.seen(render, template_source.read(_with_props(found, props))))


def _with_props(found: Found, props: Page) -> Found:
    for_tools = value_at(props, str, "chat_template_tool_use")
    caps = None if for_tools else props.get("chat_template_caps")  # They describe the other one.
    size = value_at(props, int, "default_generation_settings", "n_ctx")
    path = value_at(props, str, "model_path") or found["model"] or ""
    return found | {
        "server": servers.LLAMA_CPP,
        "model": re.split(r"[/\\]", path)[-1],
        "template": for_tools or value_at(props, str, "chat_template"),
        "shows_tools": value_at(caps, bool, "supports_tools"),
        "shows_calls": value_at(caps, bool, "supports_tool_calls"),
        "system_role": value_at(caps, bool, "supports_system_role"),
        "context_size": size or found["context_size"],
    }


def _has_template(props: Page) -> bool:
    return bool(props.get("chat_template")) or "chat_template_caps" in props


def _vllm(root: str, client: Client, found: Found) -> Asking:
    def render(request: Page) -> Generator[Probe, None, str | None]:
        page = yield from page_at(f"{root}/tokenize", _as_sent(request, client), refusable=True)
        if tokens := value_at(page, list, "tokens"):
            body = {"model": client.model, "tokens": tokens}
            page = yield from page_at(f"{root}/detokenize", body)
        return _prompt_in(page)

    return rendering.seen(render, found)


def _as_sent(request: Page, client: Client) -> Page:
    """A setting such as `enable_thinking` can change the default system prompt."""
    settings = json.loads(client.template_settings)
    return {"model": client.model, "chat_template_kwargs": settings, **request}


def _prompt_in(page: Page | None) -> str | None:
    return None if page is None else value_at(page, str, "prompt") or ""


def _sglang(root: str, client: Client, found: Found) -> Asking:
    about = yield from page_at(f"{root}/model_info")
    return found | {"model": value_at(about, str, "model_path") or found["model"]}


def _lm_studio(root: str, client: Client, found: Found) -> Asking:
    about = _entry((yield from page_at(f"{root}/api/v1/models")), "models", "key", client.model)
    loaded = next(iter(value_at(about, list, "loaded_instances") or ()), None)
    return found | {
        "architecture": value_at(about, str, "architecture"),
        "context_size": value_at(loaded, int, "config", "context_length"),
    }


def _tgi(root: str, client: Client, found: Found) -> Asking:
    about = yield from page_at(f"{root}/info")
    if name := value_at(about, str, "model_id"):
        return found | {"model": name, "context_size": value_at(about, int, "max_input_tokens")}
    return found | {"server": None}


_OWN_PAGES: Mapping[str, Callable[[str, Client, Found], Asking]] = {
    servers.OLLAMA.name: _ollama,
    servers.LLAMA_CPP.name: _llama_cpp,
    servers.LLAMA_SWAP.name: _llama_cpp,
    servers.VLLM.name: _vllm,
    servers.SGLANG.name: _sglang,
    servers.LM_STUDIO.name: _lm_studio,
    servers.TGI.name: _tgi,
}


def _entry(page: Page | None, listed: str, key: str, *names: str) -> Any:
    entries = value_at(page, list, listed) or ()
    return next((entry for entry in entries if value_at(entry, str, key) in names), None)
