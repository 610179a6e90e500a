"""`python -m biomux`."""

from biomux.cli.main import main

if __name__ == "__main__":
    main(prog_name="biomux")
