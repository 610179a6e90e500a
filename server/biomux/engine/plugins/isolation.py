"""Keeps a plugin's faults to the call that met them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from biomux.errors import BiomuxError, PluginFailed
from biomux.sdk import Template

_UNIT_TOLERANCE = 1e-2

log = logging.getLogger(__name__)


@contextmanager
def guarded(name: str) -> Iterator[None]:
    """Around every call into a plugin, so that its crash is one call's error."""
    try:
        yield
    except BiomuxError:
        raise
    except Exception as error:
        log.exception("The %s plugin failed", name)
        raise PluginFailed(
            "PLUGIN_FAILED", f"The {name} plugin failed ({type(error).__name__}: {error})."
        ) from error


def checked(template: Template) -> Template:
    """Nothing that is not a number is ever compared or stored."""
    if template.key.ndim != 1 or not abs(float(template.key @ template.key) - 1) < _UNIT_TOLERANCE:
        raise ValueError("a template's key must be a finite unit vector")
    if not 0 <= template.quality <= 1:
        raise ValueError("a template's quality must be from 0 to 1")
    return template
