"""A question to a server, and what the answers add up to."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import Any

from lenient_core.models.servers import Server

Page = Mapping[str, Any]


@dataclass(slots=True)
class Probe:
    """The driver sets `page`: empty if the server has none, None if it could not be reached."""

    url: str
    body: Page | None = None  # with one, it is a POST
    page: Page | None = None
    refusable: bool = False  # a template may refuse it, so a 500 is an answer too
    timed_out: bool = False


@dataclass(frozen=True, slots=True)
class Findings:
    """What a server has said. None means that it has not."""

    server: Server | None = None
    model: str = ""  # the model's real name
    architecture: str = ""
    parameters: int | None = None
    template: str = ""  # or, failing that, a prompt that it has rendered
    shows_tools: bool | None = None
    shows_calls: bool | None = None
    system_role: bool | None = None
    lacks: tuple[str, ...] = ()  # the flags of `Family` that the template does not live up to
    own_parser: bool | None = None  # one that takes calls apart even when no tools are sent
    system_prompt: str | None = None  # used only if a request brings none
    own_penalty: bool = False  # the model comes with a repeat penalty of its own
    remote: bool = False  # it runs in Ollama's cloud, at its full length
    context_size: int | None = None
    loaded: bool = True  # if not, there is more to learn after a reply


Asking = Generator[Probe, None, Findings]


def page_at(
    url: str, body: Page | None = None, *, refusable: bool = False
) -> Generator[Probe, None, Page | None]:
    probe = Probe(url, body, refusable=refusable)
    yield probe
    return probe.page


def value_at(page: Any, kind: type, *path: str) -> Any:
    """Return the value at `path`, if there is one of that kind."""
    for key in path:
        page = page.get(key) if isinstance(page, Mapping) else None
    return page if isinstance(page, kind) else None
