"""A condition's searches meet the same pairs again and again, and comparing two codes is slow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import numpy as np

from biomux.sdk import Array, Matcher, Template
from biomux_plugins.common.line_matcher import LineMatcher


@contextmanager
def remembering_pairs(matcher: Matcher) -> Iterator[None]:
    """A line matcher compares each pair only once meanwhile. Its result depends on their features alone."""
    compare, known = matcher.compare, dict[bytes, dict[bytes, float]]()

    def remembered(probe: Template, references: Sequence[Template]) -> Array:
        own = known.setdefault(probe.features, {})
        if new := {each.features: each for each in references if each.features not in own}:
            own.update(zip(new, compare(probe, list(new.values())), strict=True))
        return np.array([own[each.features] for each in references])

    with patch.object(matcher, "compare", remembered) if isinstance(matcher, LineMatcher) else nullcontext():
        yield
