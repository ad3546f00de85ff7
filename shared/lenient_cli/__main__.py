"""`python -m lenient_cli` is the `lenient` command."""

import sys

from lenient_cli import main

sys.exit(main())
