"""Run the command line as ``python -m regscale``."""

from regscale.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
