"""`lenient serve`: starts the proxy."""

import logging
import os
import sys
import tomllib
import warnings
from typing import Any

from lenient_cli import UserError, printable
from lenient_cli.files import read_text
from lenient_proxy.log import log
from lenient_proxy.server import ProxyServer
from lenient_proxy.settings import Settings


def run(config: str | None = None, **flags: Any) -> None:
    try:
        settings = _settings(config, flags)
        server = ProxyServer(settings, lambda text: print(printable(text), flush=True))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{config} is not TOML: {error}.") from None
    except ValueError as error:
        raise UserError(str(error)) from None
    except OSError as error:
        place = f"listen on {settings.host}, port {settings.port}"
        action = f"write {error.filename}" if error.filename else place
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise UserError(f"Cannot {action}: {cause}.") from None
    _log_to_the_terminal()
    sys.setswitchinterval(0.001)  # A worker thread hands back to the streams five times as soon.
    server.run()


def _settings(config: str | None, flags: dict[str, Any]) -> Settings:
    stored = tomllib.loads(read_text(os.path.expanduser(config))) if config else {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        settings = Settings.of(stored | flags)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        print(message, file=sys.stderr)
    return settings


def _log_to_the_terminal() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    # The core warns of a broken schema or a full context. By default, Python would remember each.
    warnings.filterwarnings("always", category=UserWarning)
    warnings.showwarning = lambda message, *place, **more: log.warning("%s", message)
