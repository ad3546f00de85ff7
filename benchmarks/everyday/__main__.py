"""Runs everyday tasks on a real model, with and without the wrapper.

    python -m benchmarks.everyday report [FILE...]
    python -m benchmarks.everyday run --model smollm2-1.7b --base-url http://127.0.0.1:11434

Every reply is saved, so a stopped run resumes. Tune on `--half tune`, and report only `test`.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.everyday.play import play
from benchmarks.everyday.report import table
from benchmarks.everyday.tasks import HALVES, tasks_of
from benchmarks.tasks import command, kept
from benchmarks.tasks.arms import Arm

PUBLISHED = sorted(Path(__file__).with_name("runs").glob("*/*.test.json.xz"))


def run(args: argparse.Namespace) -> list[Path]:
    served, folder = command.served(args)
    files = []
    for arm in [*map(Arm.read, args.arms)]:
        with ThreadPoolExecutor(served.jobs) as pool:
            runs = {t.id: pool.submit(play, t, arm, served, folder) for t in tasks_of(args.half)}
        files.append(folder / f"{arm.name}.{args.half}.json.xz")
        kept.write(files[-1], served.model, arm.name, {k: v.result() for k, v in runs.items()})
    print(f"The runs and the replies are in {folder}.\n")
    return files


def main(words: list[str] | None = None) -> None:
    parser, running, _ = command.parsers("everyday", __doc__, PUBLISHED)
    running.add_argument("--half", choices=HALVES, default="tune")
    running.set_defaults(max_tokens=120)
    args = parser.parse_args(words)
    try:
        print(table(run(args) if args.command == "run" else args.files))
    except (ValueError, OSError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
