"""The btwizard command line, with `run` as the default command."""

import sys

from btwizard.cli.app import main

if __name__ == "__main__":
    sys.exit(main(default_command="run"))
