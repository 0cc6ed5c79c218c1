import argparse
import compileall

import tinygrad_ce

from . import startup, steps
from .contestants import CONTESTANTS

parser = argparse.ArgumentParser("python -m benchmarks", description=steps.__doc__)
parser.add_argument("networks", nargs="*", help="such as 30-64-4@48 or cnn@32")
parser.add_argument("--only", nargs="+", choices=CONTESTANTS, help="the contestants to run")
arguments = parser.parse_args()
compileall.compile_dir(tinygrad_ce.__path__[0], quiet=1)  # as pip has done for the peers
steps.report(arguments.networks, arguments.only)
if not arguments.networks:
    startup.report()
