"""All that a plugin may import from Biomux."""

from biomux.errors import BiomuxError, InvalidRequest, NotConfigured, Unusable
from biomux.sdk.captures import Array, Audio, Box, Image, Region
from biomux.sdk.curves import MAX_SCORE, Curve, GenuineScores, curves_from_json, curves_to_json
from biomux.sdk.extractors import Extractor, LivenessCheck, Matcher
from biomux.sdk.fusers import FeatureFuser, Fuser, Slot, TraitScores
from biomux.sdk.hooks import hookimpl
from biomux.sdk.models import Model, Models, ModelSpec
from biomux.sdk.parts import (
    Classifier,
    Examples,
    Learned,
    Optimiser,
    Part,
    Parts,
    Rated,
    Search,
    Selector,
    State,
    Step,
    Training,
)
from biomux.sdk.positions import EYES, FINGERS, FINGERS_AND_SLAPS, NO_POSITIONS, PALMS, Positions
from biomux.sdk.stages import show
from biomux.sdk.templates import EYE_ASPECT_RATIO, Findings, Hint, Template, unit

__all__ = [
    "EYES",
    "EYE_ASPECT_RATIO",
    "FINGERS",
    "FINGERS_AND_SLAPS",
    "MAX_SCORE",
    "NO_POSITIONS",
    "PALMS",
    "Array",
    "Audio",
    "BiomuxError",
    "Box",
    "Classifier",
    "Curve",
    "Examples",
    "Extractor",
    "FeatureFuser",
    "Findings",
    "Fuser",
    "GenuineScores",
    "Hint",
    "Image",
    "InvalidRequest",
    "Learned",
    "LivenessCheck",
    "Matcher",
    "Model",
    "ModelSpec",
    "Models",
    "NotConfigured",
    "Optimiser",
    "Part",
    "Parts",
    "Positions",
    "Rated",
    "Region",
    "Search",
    "Selector",
    "Slot",
    "State",
    "Step",
    "Template",
    "Training",
    "TraitScores",
    "Unusable",
    "curves_from_json",
    "curves_to_json",
    "hookimpl",
    "show",
    "unit",
]
