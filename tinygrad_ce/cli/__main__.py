"""`python -m tinygrad_ce.cli` is `tinygrad-ce`."""

import sys

from . import main

if __name__ == "__main__":
    sys.exit(main())
