"""`python -m biomux`."""

from biomux.cli.main import main

main(prog_name="biomux")
