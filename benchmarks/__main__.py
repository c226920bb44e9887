"""Measures each target beside its peer: python -m benchmarks [NAME ...] [--data NAME=PATH ...]"""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.measuring import Bench

NAMES = ("endpoint", "embedded", "top", "factors", "bandit", "published", "reading", "scale", "commands")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(NAMES)}")
    parser.add_argument("--data", action="append", default=[], help="a local copy of a public data set")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no benchmark {', '.join(unknown)}")
    missed = 0
    for name in arguments.names or NAMES:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(Path(folder), dict(pair.split("=", 1) for pair in arguments.data))
            import_module(f"benchmarks.{name}").run(bench)
            missed += bench.missed
    sys.exit(f"{missed} targets were missed." if missed else 0)


main()
