"""Options whose values are attributes or times."""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

import click

from biomux.cli.common import F

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
TIME_FORMS = "2027-01-31, 2027-01-31T08:00 (local, unless it has a zone), today, or 90m, 8h, 30d"


def pairs_option(name: str, destination: str, meaning: str) -> Callable[[F], F]:
    return click.option(name, destination, multiple=True, metavar="NAME=VALUE", callback=_pairs, help=meaning)


def time_option(name: str, destination: str, meaning: str, *, ahead: bool = False) -> Callable[[F], F]:
    """A length of time counts back from now, or ahead. A day means its start."""

    def read(_context: click.Context, _option: Any, text: str | None) -> datetime | None:
        try:
            return None if text is None else _moment(text.strip(), 1 if ahead else -1)
        except (ValueError, OverflowError):
            raise click.BadParameter(f"{text!r} is no time. Write {TIME_FORMS}.") from None

    return click.option(
        name, destination, metavar="TIME", callback=read, help=f"{meaning} Such as {TIME_FORMS}."
    )


def _moment(text: str, direction: int) -> datetime:
    if length := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text.lower()):
        return datetime.now().astimezone() + direction * timedelta(**{_UNITS[length[2]]: float(length[1])})
    if text.lower() in _DAYS:
        return datetime.combine(date.today() + timedelta(_DAYS[text.lower()]), time()).astimezone()
    return datetime.fromisoformat(text.upper()).astimezone()


def _pairs(_context: click.Context, _option: Any, texts: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise click.BadParameter(f"Write NAME=VALUE, not {text!r}.")
        if pairs.setdefault(name, value) != value:
            raise click.BadParameter(f"{name!r} is given two values.")
    return pairs
