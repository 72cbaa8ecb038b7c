"""Runs the measures that a benchmark's command line names."""

import argparse
import tempfile
from pathlib import Path


def main(description, measures, **sizes):
    """Each measure is given a folder and the sizes, and says whether it met its target."""
    by_name = {each.__name__: each for each in measures}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="MEASURE", help="Default: all.")
    for name, default in sizes.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, default=default, help=f"Default: {default:,}.")
    options, missed = parser.parse_args(), []
    if unknown := [name for name in options.names if name not in by_name]:
        parser.error(f"there is no measure '{unknown[0]}'; choose from {', '.join(by_name)}")
    for name in options.names or by_name:
        with tempfile.TemporaryDirectory() as folder:
            missed += [] if by_name[name](Path(folder), options) else [name]
    return f"Missed: {', '.join(missed)}" if missed else 0
