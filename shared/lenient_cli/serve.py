"""`lenient serve`: starts the proxy."""

import logging
import os
import tomllib
import warnings
from typing import Any

from lenient_cli import UserError, printable
from lenient_cli.files import read_text
from lenient_proxy.server import ProxyServer
from lenient_proxy.settings import Settings

_log = logging.getLogger("lenient.proxy")


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def run(config: str | None = None, **flags: Any) -> None:
    try:
        settings = Settings.of((tomllib.loads(read_text(config)) if config else {}) | flags)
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
    server.run()


def _log_to_the_terminal() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Printable("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    _log.addHandler(handler)
    _log.setLevel(logging.INFO)
    # The core warns of a broken schema or a full context. By default, Python would remember each.
    warnings.filterwarnings("always", category=UserWarning)
    warnings.showwarning = lambda message, *place, **more: _log.warning("%s", message)
