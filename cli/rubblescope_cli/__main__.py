"""`python -m rubblescope_cli`."""

from rubblescope_cli.main import main

main()
