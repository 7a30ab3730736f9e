"""The `elsa` command."""

import os
import sys

from . import _core


def main() -> int:
    return _core._run_command([os.fsencode(word) for word in sys.argv])  # type: ignore[attr-defined]


if __name__ == "__main__":
    sys.exit(main())
