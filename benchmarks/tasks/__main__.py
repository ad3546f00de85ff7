"""Runs agent tasks on a real model, with and without the wrapper.

    python -m benchmarks.tasks report [FILE...]
    python -m benchmarks.tasks run --model smollm2-1.7b --base-url http://127.0.0.1:11434
    python -m benchmarks.tasks run --model granite --base-url http://127.0.0.1:8080/v1 \\
        --arms bare defaults 'one-retry={"max_retries": 1}' best=http://127.0.0.1:8081/v1 \\
        'proxy=lenient serve --upstream {upstream} --port {port}'

Every reply is saved, so a stopped run resumes and arms share the requests that they have in
common. Tune on `--split odd`, check on `even`, and report only `unseen`. A server's key goes in
LENIENT_API_KEY.
"""

import argparse
import warnings
from pathlib import Path

from benchmarks.tasks import command, report, scenarios
from benchmarks.tasks.arms import DEFAULTS, NO_GUARDS, Arm
from benchmarks.tasks.run import run_arm

PUBLISHED = sorted(Path(__file__).with_name("runs").glob("*/*.json.xz"))


def arguments() -> argparse.ArgumentParser:
    parser, running, reporting = command.parsers("tasks", __doc__, PUBLISHED)
    add = running.add_argument
    add("--split", choices=scenarios.SPLITS, default="odd")
    add("--only", nargs="+", type=int, default=[], metavar="N", help="scenario numbers")
    add("--skip", nargs="+", type=int, default=[], metavar="N", help="scenarios to leave out")
    for each in (running, reporting):
        each.add_argument("--against", default=DEFAULTS, help="the arm to compare with each")
        each.add_argument("--plot", type=Path, metavar="FILE", help="needs matplotlib")
    return parser


def run(args: argparse.Namespace) -> list[Path]:
    arms = [Arm.read(text) for text in args.arms]
    ids = [scenario.id for scenario in scenarios.chosen(args.split, args.only, args.skip)]
    served, folder = command.served(args)
    # A filtered run must not overwrite a whole one.
    part = "-".join(map(str, [args.split, *args.only, *(f"no{n}" for n in args.skip)]))
    files = [folder / f"{arm.name}.{part}.json.xz" for arm in arms]
    for arm, path in zip(arms, files, strict=True):
        run_arm(arm, served, ids, path)
    print(f"The runs and the replies are in {folder}.\n")
    return files


def main(words: list[str] | None = None) -> None:
    parser = arguments()
    args = parser.parse_args(words)
    warnings.simplefilter("ignore")
    try:
        models = report.load(run(args) if args.command == "run" else args.files)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    for model, arms in models.items():
        print(report.table(model, arms, args.against), end="\n\n")
        if {DEFAULTS, NO_GUARDS} <= arms.keys():
            print(report.guards(arms), end="\n\n")
    if args.plot:
        report.plot(models, args.plot)


if __name__ == "__main__":
    main()
