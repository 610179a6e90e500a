"""What strangers' eyes share besides an iris, and eyes that are hard to segment, through the client."""

from functools import cache, partial
from itertools import combinations

import numpy as np
import pytest

from benchmarks.conditions import sensor_dirt
from benchmarks.conditions.iris_alterations import centred, dilated, patterned_lens, reflected_window
from biomux_client import captures as sent
from tests.harness import outcome
from tests.shared import captures

SHARED_BY_ALL = {
    "lens": partial(patterned_lens, opacity=0.12),
    "window": partial(reflected_window, brightness=25),
    "stripes": lambda grey, _: sensor_dirt.stripes(grey, 1),
    "blotches": lambda grey, random: sensor_dirt.blotchy_noise(centred(grey, random), 1),
}


@cache
def eyes():
    """Two captures each of seven people."""
    files = (sorted(folder.iterdir()) for folder in sorted(captures("iris/casia-interval").iterdir())[3::24])
    return [[sensor_dirt.pixels(file.read_bytes()) for file in own[:2]] for own in files if len(own) > 1][:7]


def photo(grey):
    return sent.frame("iris", np.ascontiguousarray(grey), "grey")


@pytest.mark.parametrize("shared", SHARED_BY_ALL)
def test_only_owners_match_under_what_all_share(client, shared):
    random = np.random.default_rng(0)
    altered = [photo(SHARED_BY_ALL[shared](second, random)) for _, second in eyes()]
    assert max(client.compare([one], [other]).score for one, other in combinations(altered, 2)) < 3
    owners = zip(eyes(), altered, strict=True)
    assert (
        sum(outcome(client.compare([photo(first)], [probe])) == "MATCH" for (first, _), probe in owners) >= 6
    )


def test_strangers_in_a_lens_that_reaches_the_pupil_do_not_match(client):
    random = np.random.default_rng(0)
    wearers = [photo(patterned_lens(grey, random, 0.15, opening=0.2)) for grey, _ in eyes()]
    replies = [client.compare([one], [other]) for one, other in combinations(wearers, 2)]
    assert {outcome(reply) for reply in replies} == {"NO_MATCH", "UNUSABLE PATTERNED_LENS"}
    assert max(reply.score for reply in replies) < 3


def test_a_lens_too_faint_to_refuse_is_hinted_at(client):
    first, second = eyes()[0]
    probe = photo(patterned_lens(second, np.random.default_rng(0), 0.12, opening=0.2))
    reports = client.compare([photo(first)], [probe]).captures
    assert [[hint.reason_code for hint in each.hints] for each in reports] == [[], ["PATTERNED_LENS"]]
    assert reports[1].usable


def test_a_bold_lens_is_refused_by_name(client):
    for first, second in eyes()[:3]:
        probe = photo(patterned_lens(second, np.random.default_rng(0), 0.5))
        assert outcome(client.compare([photo(first)], [probe])) == "UNUSABLE PATTERNED_LENS"


def test_deep_bands_are_refused_by_name(client):
    first, second = eyes()[0]
    banded = photo(sensor_dirt.stripes(second, 5))
    assert outcome(client.compare([photo(first)], [banded])) == "UNUSABLE STRIPED"


@pytest.mark.parametrize("ratio", [0.2, 0.66])
def test_very_narrow_and_wide_pupils_match(client, ratio):
    for first, second in eyes():
        assert outcome(client.compare([photo(first)], [photo(dilated(second, None, ratio))])) == "MATCH"
