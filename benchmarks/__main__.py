"""`python -m benchmarks NAME [--json]`. Each benchmark is a module with a `run` that returns its figures."""

import importlib
import json
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

NAMES = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent / "suite")])]


@click.command()
@click.argument("name", type=click.Choice(NAMES))
@click.argument("parts", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def main(name: str, parts: tuple[str, ...], as_json: bool) -> None:
    """Runs benchmark NAME, or only those of its PARTS that are named."""
    figures = importlib.import_module(f"benchmarks.suite.{name}").run(*parts)
    click.echo(json.dumps(figures) if as_json else "\n".join(_lines(figures)))


def _lines(figures: dict[str, Any], indent: str = "") -> Iterator[str]:
    for name, value in figures.items():
        if isinstance(value, dict):
            yield f"{indent}{name}"
            yield from _lines(value, indent + "  ")
        else:
            yield f"{indent}{name}: {value:.4g}" if isinstance(value, float) else f"{indent}{name}: {value}"


if __name__ == "__main__":
    main()
