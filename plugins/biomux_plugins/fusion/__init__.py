"""Score-level fusers."""

from biomux.sdk import Fuser, hookimpl
from biomux_plugins.fusion.likelihood_ratio import LikelihoodRatioFuser


@hookimpl
def biomux_fusers() -> list[Fuser]:
    return [LikelihoodRatioFuser()]
