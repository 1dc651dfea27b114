"""`python -m andrey_ci_workbench` is `andrey-ci`."""

import sys

from andrey_ci_workbench.cli import main

sys.exit(main())
