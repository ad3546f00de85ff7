"""`lenient parse`: explains one saved reply. It needs no framework."""

import json
from dataclasses import asdict

from lenient_cli import UserError
from lenient_cli.files import read_text, read_tools
from lenient_core import parse
from lenient_core.report.explain import explain_parsed


def run(file: str, tools: str, truncated: bool, as_json: bool) -> None:
    if file == tools == "-":
        raise UserError("The reply and the tools cannot both come from standard input.")
    catalog = read_tools(tools)
    reply = parse(read_text(file), catalog, truncated)
    print(json.dumps(asdict(reply), indent=2) if as_json else explain_parsed(reply))
