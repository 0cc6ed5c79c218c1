import argparse

from . import startup, steps
from .contestants import CONTESTANTS

parser = argparse.ArgumentParser("python -m benchmarks", description=steps.__doc__)
parser.add_argument("networks", nargs="*", help="such as 30-64-4@48 or cnn@32")
parser.add_argument("--only", nargs="+", choices=CONTESTANTS, help="the contestants to run")
arguments = parser.parse_args()
steps.report(arguments.networks, arguments.only)
if not arguments.networks:
    startup.report()
