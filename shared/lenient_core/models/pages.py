"""A question to a server, and the page that answers it."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import Any

Page = Mapping[str, Any]


@dataclass(slots=True)
class Probe:
    """The driver sets `page`: empty if the server has none, None if it could not be reached."""

    url: str
    body: Page | None = None  # with one, it is a POST
    page: Page | None = None
    refusable: bool = False  # a template may refuse it, so a 500 is an answer too
    seconds: float = 10  # that its answer may take
    timed_out: bool = False


# What the pages have said so far: a patch of `Capabilities`, in which None stands for "not said".
# Beside it are what identifies the model (`model`, `architecture`, `parameters` and `template`),
# and `unloaded` if there will be more to learn after a reply.
Found = dict[str, Any]
Asking = Generator[Probe, None, Found]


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
