import sys

from btwizard.cli.app import main

if __name__ == "__main__":
    sys.exit(main())
