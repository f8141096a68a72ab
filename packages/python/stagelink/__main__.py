"""`python -m stagelink` is the command."""

from ._command import main

main()
