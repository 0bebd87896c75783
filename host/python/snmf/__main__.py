"""The snmf command that the package carries."""

import os
import sys
from pathlib import Path

from snmf import _core

PROGRAM = Path(_core.__file__).with_name("snmf")


def main() -> None:
    os.execv(PROGRAM, [str(PROGRAM), *sys.argv[1:]])


if __name__ == "__main__":
    main()
