"""`biomux-sensor site.toml`."""

import argparse
import asyncio
import logging
import os
import sys
from pathlib import Path
from typing import NoReturn

BAD_START = 2


def main() -> None:
    parser = argparse.ArgumentParser(
        "biomux-sensor", description="Streams cameras and microphones to Biomux, and passes its decisions on."
    )
    parser.add_argument("site", type=Path, metavar="SITE.toml", help="The servers, sources and receivers.")
    parser.add_argument("--check", action="store_true", help="Only read the file, and print what it says.")
    arguments = parser.parse_args()
    try:
        from biomux_client.sensor.agent import run
        from biomux_client.sensor.output import Output
        from biomux_client.sensor.site_file import SiteError, read_site
    except ModuleNotFoundError as error:
        _refuse(f"The agent needs {error.name}. Install it with: pip install './clients[sensor]'")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")  # it would warn at every try to open a lost camera
    logging.basicConfig(format="%(levelname)s %(message)s", level=logging.INFO, stream=Output(sys.stderr))
    logging.getLogger("mqtt").setLevel(logging.CRITICAL)
    try:
        site = read_site(arguments.site)
        if arguments.check:
            print(site.model_dump_json(indent=2, exclude_none=True))
        else:
            asyncio.run(run(site))
    except SiteError as error:
        _refuse(str(error))


def _refuse(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(BAD_START)
