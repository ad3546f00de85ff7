"""`lenient doctor`: tries a model without the wrapper and with it, and says what to use."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from langchain_lenient import ChatLenient
from lenient_cli import UserError
from lenient_cli.connection import connect
from lenient_cli.doctor.asking import Asker, Result
from lenient_cli.doctor.display import show
from lenient_cli.doctor.findings import ARMS, findings_of
from lenient_cli.doctor.questions import from_file, one_for_each_tool
from lenient_cli.doctor.trials import TRIALS, Trial
from lenient_cli.files import read_tools
from lenient_core import Catalog

_QUICK = 6


def run(
    model: str,
    base_url: str | None,
    key_env: str,
    tools: str | None,
    questions: str | None,
    quick: bool,
    as_json: bool,
) -> None:
    catalog = read_tools(tools) if tools else None
    trials = _trials(catalog, questions, quick)
    results: dict[str, list[Result]] = {arm: [] for arm in ARMS}
    with connect(model, base_url, key_env) as connection:
        asker, inner = Asker(connection, catalog), connection.chat_model()
        # One arm after the other, so that the server keeps the prompt that its trials share.
        arms = {"with": ChatLenient(inner), "without": inner}
        jobs = [(arm, trial) for arm in arms for trial in trials]
        with suppress(KeyboardInterrupt), _progress() as progress:
            for arm, trial in progress.track(jobs, description="Asking"):
                results[arm].append(asker.ask(arms[arm], trial))
    findings = findings_of(connection, trials, results)
    if as_json:
        print(json.dumps(findings, indent=2))
    else:
        show(findings)
    if findings["verdict"] == "interrupted":
        raise KeyboardInterrupt


def _trials(catalog: Catalog | None, questions: str | None, quick: bool) -> Sequence[Trial]:
    if catalog:
        trials = from_file(questions, catalog) if questions else one_for_each_tool(catalog)
        return trials[:_QUICK] if quick else trials
    if questions:
        raise UserError("--questions needs --tools: the tools that the questions are about.")
    return [trial for trial in TRIALS if trial.quick or not quick]


def _progress() -> Progress:
    console = Console(stderr=True)
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        disable=not console.is_terminal,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=math.inf,  # On a CPU, one reply outlasts the usual 30 seconds.
    )
