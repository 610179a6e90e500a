"""What the liveness check can't judge never passes, and LIVE is said only of what was checked."""

import numpy as np
import PIL.Image
import pytest

from benchmarks import samples
from benchmarks.conditions.condition import half
from benchmarks.fusion import liveness
from biomux.sdk import Box, Image, Region
from biomux_client import Liveness, captures
from tests.harness import biomux, decisions, iris, outcome, people, saved, voice
from tests.shared import captures as sample

NEEDS_COLOUR = "UNUSABLE LIVENESS_NEEDS_COLOUR"
NEEDS_SURROUNDINGS = "UNUSABLE LIVENESS_NEEDS_SURROUNDINGS"


def filmed(person, take=-1):
    return np.asarray(PIL.Image.open(people("face/vidtimit")[person][take]))


def as_face(pixels):
    return captures.file("face", saved(pixels, "JPEG", quality=90))


def prints():
    return [np.asarray(PIL.Image.open(path)) for path in sorted(sample("spoof/nuaa/print").iterdir())[::6]]


def results(decision):
    def short(value):
        return Liveness.Name(value).removeprefix("LIVENESS_")

    return short(decision.liveness), {each.trait: short(each.liveness) for each in decision.trait_liveness}


@pytest.fixture(scope="module")
def door(client, models):
    client.create_gallery("door", skip_lockout=True, allow_voice_alone=True)
    client.enroll("a", as_face(filmed(0, 0)), voice(0), iris(0), gallery="door")
    client.enroll("caller", voice(1), gallery="door")
    client.enroll("eye", iris(1), gallery="door")
    yield {"gallery": "door"}
    client.delete_gallery("door", force=True)


@pytest.fixture
def altered(client, gallery):
    def alter(name, pixels):
        box = client.identify(as_face(pixels), gallery=gallery).box
        return as_face(liveness.ALTERATIONS[name](pixels, box))

    return alter


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("grey", NEEDS_COLOUR),
        ("tinted grey", NEEDS_COLOUR),
        ("tight crop", NEEDS_SURROUNDINGS),
        ("tight crop on black", NEEDS_SURROUNDINGS),
    ],
)
def test_a_face_that_cannot_be_judged_is_unusable_and_no_way_to_pass(client, door, altered, name, expected):
    face = altered(name, filmed(0))
    for others in ([], [iris(0, 1)]):
        decision = client.verify("a", face, *others, **door)
        assert outcome(decision) == expected and not decision.HasField("score")
        assert results(decision)[0] == results(decision)[1]["face"] == "NOT_CHECKED"
    assert decisions(client.stream_verify("a", [face, iris(0, 1)], every_frame=True, **door)) == [expected]
    for each in prints():
        decision = client.identify(altered(name, each), **door)
        assert outcome(decision).split()[0] in ("SPOOF", "UNUSABLE")


def test_a_live_stranger_does_not_stand_in_for_an_unjudged_face(client, door, altered):
    probe = [altered("grey", filmed(0)), as_face(filmed(1)), iris(0, 1)]
    assert outcome(client.verify("a", *probe, **door)) == NEEDS_COLOUR


def test_a_stream_matches_once_the_face_can_be_judged(client, door, altered):
    frames = [altered("grey", filmed(0, 1)), as_face(filmed(0, -2)), as_face(filmed(0))]
    *_, decision = client.stream_verify("a", frames, every_frame=True, **door)
    assert (outcome(decision), results(decision)) == ("MATCH a", ("LIVE", {"face": "LIVE"}))


def test_one_passing_frame_does_not_outweigh_many_unjudged_ones(client, door, altered):
    frames = [*(altered("grey", filmed(0, take)) for take in range(7)), as_face(filmed(0))]
    assert decisions(client.stream_verify("a", frames, every_frame=True, **door)) == [NEEDS_COLOUR]


def test_a_grey_face_matches_where_the_check_is_off(client, gallery, altered):
    client.enroll("a", as_face(filmed(0, 0)), gallery=gallery)
    assert outcome(client.verify("a", altered("grey", filmed(0)), gallery=gallery)) == "MATCH a"


@pytest.mark.parametrize(
    "name", ["unaltered", "orange light", "pink light", "re-saved", "half size", "brighter"]
)
def test_a_print_is_still_a_spoof(client, door, altered, name):
    assert {outcome(client.identify(altered(name, each), **door)) for each in prints()} == {"SPOOF NOT_LIVE"}


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_the_check_turns_a_face_upright_by_its_landmarks(models, turns):
    (check,) = samples.components().liveness_checks("face")
    (upright,) = samples.components().extractor("face").split(Image(filmed(0)))
    pixels, (x, y, width, height), points = upright.rgb, upright.region.box, upright.region.landmarks
    for _ in range(turns):
        across = pixels.shape[1]
        pixels, points = np.rot90(pixels), np.column_stack([points[:, 1], across - points[:, 0]])
        x, y, width, height = y, across - x - width, height, width
    turned = Image(np.ascontiguousarray(pixels), region=Region(Box(x, y, width, height), 1, points))
    assert check.check(turned) == pytest.approx(check.check(upright), abs=1.5)


def test_few_ordinary_photos_fail(client, door):
    sample("face/lfw")
    files = [path for item in half("face", "lfw")[::6] for path in item.files.values()]
    outcomes = [outcome(client.identify(captures.file("face", path), **door)) for path in files]
    assert outcomes.count("SPOOF NOT_LIVE") < len(files) / 16
    assert outcomes.count("NO_MATCH") > 0.9 * len(files)


def test_live_is_said_only_of_the_evidence_that_a_match_rests_on(client, door):
    own, stranger = as_face(filmed(0)), as_face(filmed(1))
    by_trait = {"face": "LIVE", "voice": "NOT_CHECKED"}

    def verified(subject, *probe, **options):
        decision = client.verify(subject, *probe, **door, **options)
        return outcome(decision), *results(decision)

    assert verified("a", own) == ("MATCH a", "LIVE", {"face": "LIVE"})
    assert verified("a", stranger) == ("NO_MATCH", "LIVE", {"face": "LIVE"})
    assert verified("a", own, voice(0, 1)) == ("MATCH a", "LIVE", by_trait)
    assert verified("caller", stranger, voice(1, 1)) == ("MATCH caller", "NOT_CHECKED", by_trait)
    assert verified("a", stranger, voice(2)) == ("NO_MATCH", "NOT_CHECKED", by_trait)
    assert verified("a", stranger, iris(0, 1), false_match_rate=0.01)[0] == "NO_MATCH CAPTURES_CONTRADICT"
    assert verified("eye", stranger, iris(1, 1)) == (
        "MATCH eye",
        "NOT_CHECKED",
        {"face": "LIVE", "iris": "NOT_CHECKED"},
    )
    assert verified("a", as_face(prints()[0]), voice(0, 1)) == (
        "SPOOF NOT_LIVE",
        "SPOOF",
        {"face": "SPOOF", "voice": "NOT_CHECKED"},
    )


def test_the_command_names_each_traits_liveness(server, door):
    files = ["--face", people("face/vidtimit")[1][0], "--voice", people("voice/librispeech", 8)[1][1]]
    arguments = ["verify", "caller", *files, "--gallery", "door"]
    assert "liveness NOT_CHECKED: face LIVE, voice NOT_CHECKED" in biomux(*arguments, server=server).out
    assert biomux(*arguments, "--json", server=server).json["trait_liveness"] == [
        {"trait": "face", "liveness": "LIVE"},
        {"trait": "voice", "liveness": "NOT_CHECKED"},
    ]
