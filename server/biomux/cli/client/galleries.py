"""`biomux galleries`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from biomux.cli.client.replies import as_data
from biomux.cli.common import F, Run, command, options, server_option, trait_name
from biomux_client.v1.galleries_pb2 import Gallery


def policy_options() -> Callable[[F], F]:
    return options(
        click.argument("gallery"),
        click.option(
            "--skip-liveness/--check-liveness", default=None, help="Document photos need it skipped."
        ),
        click.option(
            "--require",
            "required_traits",
            metavar="TRAIT,...",
            help='Traits that every probe must bring; "" for none.',
        ),
        click.option(
            "--allow-voice-alone/--refuse-voice-alone",
            default=None,
            help="For subjects who have other traits.",
        ),
        click.option("--fuser", help="A fuser plugin."),
        click.option(
            "--expire-days", type=float, help="Erase subjects this long after enrollment; 0: never."
        ),
        click.option("--skip-lockout/--lockout", default=None, help="Whether failed verifications count."),
        click.option("--slow-after-failures", type=click.IntRange(1, 1000), help="Default: 5."),
        click.option("--first-wait-seconds", type=float, help="It doubles with each failure. Default: 30."),
        click.option("--lock-after-failures", type=click.IntRange(1, 1000), help="Default: 10."),
        click.option(
            "--review-rate", type=float, help="Queue pairs that match at this rate for review; 0: none."
        ),
        click.option(
            "--sensor-attributes",
            metavar="NAME,...",
            help='The attributes that sensors get on a match; "" for none.',
        ),
        server_option,
    )


@command()
@policy_options()
@click.option("--bundle", metavar="FOLDER", help="A trained bundle, on the server's machine.")
def create(run: Run, gallery: str, bundle: str | None, **settings: Any) -> None:
    """Makes GALLERY."""
    settings["bundle"] = str(Path(bundle).resolve()) if bundle and Path(bundle).exists() else bundle
    with run.client() as client:
        created = client.create_gallery(gallery, **_given(settings))
    run.table(as_data(created), [_row(created)])


@command()
@policy_options()
def update(run: Run, gallery: str, **settings: Any) -> None:
    """Changes the settings of GALLERY that are named."""
    with run.client() as client:
        updated = client.update_gallery(gallery, **_given(settings))
    run.table(as_data(updated), [_row(updated)])


@command("list")
@server_option
def list_galleries(run: Run) -> None:
    """Lists the galleries."""
    with run.client() as client:
        found = list(client.list_galleries())
    run.table({"galleries": [as_data(gallery) for gallery in found]}, [_row(gallery) for gallery in found])


@command()
@click.argument("gallery")
@click.option("--force", is_flag=True, help="Erase its subjects too.")
@server_option
def delete(run: Run, gallery: str, force: bool) -> None:
    """Erases GALLERY."""
    with run.client() as client:
        client.delete_gallery(gallery, force=force)
    run.say({"deleted": gallery}, f"Deleted {gallery}.")


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in settings.items() if value is not None}
    if "required_traits" in given:
        given["required_traits"] = trait_name(given["required_traits"]).replace(",", " ").split()
    if "sensor_attributes" in given:
        given["sensor_attributes"] = [
            name.strip() for name in given["sensor_attributes"].split(",") if name.strip()
        ]
    return given


def _row(gallery: Gallery) -> list[str]:
    rules = ["no liveness check"] * gallery.skip_liveness + [
        "voice alone allowed"
    ] * gallery.allow_voice_alone
    rules += [f"requires {trait}" for trait in gallery.required_traits]
    rules += ["no lockout"] * gallery.skip_lockout
    rules += [f"expiry after {gallery.expire_days:g} days"] * bool(gallery.expire_days)
    rules += [f"review at {gallery.review_rate:g}"] * bool(gallery.review_rate)
    rules += [f"sensors see {name}" for name in gallery.sensor_attributes]
    return [gallery.name.removeprefix("galleries/"), f"{gallery.subject_count} subjects", ", ".join(rules)]


galleries = click.Group("galleries", [create, update, list_galleries, delete], help="Manages galleries.")
