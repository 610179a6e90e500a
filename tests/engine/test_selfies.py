"""Compare with check_liveness, on real captures."""

import numpy as np
import pytest

from benchmarks import samples
from benchmarks.conditions import voice_channels
from benchmarks.selfies.cards import card, holding
from benchmarks.selfies.copying import COPIES, rephotographed
from benchmarks.selfies.faces import face_in, frames
from biomux.engine.capture import documents
from biomux.engine.compare import compare
from biomux.engine.requests import Capture, Query
from biomux.engine.results import Liveness
from biomux.errors import InvalidRequest
from biomux.media.audio import decode_audio
from biomux.media.images import decode_image
from biomux.media.picture_copies import Picture
from biomux.sdk import Audio, Image
from tests import shared
from tests.harness import people

pytestmark = pytest.mark.usefixtures("models")
COPY = "SPOOF COPY_OF_REFERENCE"


def decide(references, probes, trait="face", check_liveness=True):
    sides = (
        [
            Capture(trait, Image(np.ascontiguousarray(each)) if isinstance(each, np.ndarray) else each)
            for each in side
        ]
        for side in (references, probes)
    )
    return compare(samples.pipeline(), Query(1e-4), *sides, check_liveness=check_liveness)


def answer(reference, probe, trait="face", **options):
    decision = decide([reference], [probe], trait, **options)
    return f"{decision.outcome.name} {decision.reason_code}".strip()


def rgb(path):
    return decode_image(path.read_bytes()).rgb


def sitter(person, take):
    """Takes 0 and 2 are two sentences of one sitting, and -1 is from another."""
    return face_in("", rgb(people("face/vidtimit")[person][take]))


def nuaa(name):
    return rgb(shared.captures(f"spoof/nuaa/{name}.jpg"))


def test_only_the_probe_is_checked():
    live, printed = nuaa("live/0004_01_06_03_106"), nuaa("print/0004_01_00_01_196")
    assert answer(live, printed) == "SPOOF NOT_LIVE"
    assert answer(printed, live) == "MATCH"
    assert decide([printed], [live]).liveness is Liveness.LIVE


def test_without_the_option_a_print_and_a_copy_still_match():
    live, printed = nuaa("live/0004_01_06_03_106"), nuaa("print/0004_01_00_01_196")
    assert {answer(live, probe, check_liveness=False) for probe in (printed, live)} == {"MATCH"}


def test_a_small_grey_tight_portrait_is_a_good_reference():
    portrait = sitter(1, 0).capture
    x, y, width, height = map(round, portrait.region.box)
    assert (
        answer(
            portrait.grey[y - 10 : y + height + 10 : 2, x - 10 : x + width + 10 : 2],
            sitter(1, -1).capture.rgb,
        )
        == "MATCH"
    )


@pytest.mark.parametrize("copying", COPIES)
def test_a_copy_of_the_reference_is_a_spoof(copying):
    random = np.random.default_rng(7)
    for original in (sitter(1, 0).capture.rgb, rgb(people("face/lfw", 3)[1][0])):
        assert answer(original, COPIES[copying](original, random)) == COPY


def test_a_crop_through_the_face_is_a_copy():
    portrait = sitter(1, 0).capture
    x, y, width, height = map(round, portrait.region.box)
    assert answer(portrait.rgb, portrait.rgb[: y + height - 8, x + 4 : x + 2 * width]) == COPY


def test_a_copy_overrides_a_live_probe_and_has_no_score():
    original = people("face/vidtimit")[1][0].read_bytes()
    decision = decide([original], [sitter(1, -1).capture.rgb, original])
    assert (decision.reason_code, decision.liveness, decision.score) == (
        "COPY_OF_REFERENCE",
        Liveness.SPOOF,
        None,
    )
    assert [each.liveness for each in decision.trait_liveness] == [Liveness.SPOOF]
    assert not decision.candidates and len(decision.captures) == 3


def test_frames_of_one_sitting_are_no_copies():
    assert {
        answer(sitter(person, 0).capture.rgb, sitter(person, 2).capture.rgb) for person in range(1, 8, 2)
    } == {"MATCH"}
    shared.captures("video/grid")
    for clip in ("brbk7n", "lbbc2a", "sbia1a", "bbaf2n"):
        film = list(frames(clip))
        assert answer(film[1], film[-1]) == "MATCH", clip


def test_a_card_with_a_ghost_portrait_matches_its_owner_and_never_itself():
    own, random = card(sitter(1, 0)), np.random.default_rng(7)
    assert answer(own, sitter(1, -1).capture.rgb) == "MATCH"
    assert answer(own, rephotographed(own, random)) == COPY
    assert answer(own, own[150:400, 320:545]) == COPY
    assert answer(sitter(1, 0).capture.rgb, own) == COPY


@pytest.mark.parametrize("size", [0.7, 1.2])
def test_a_held_cards_portrait_never_stands_in_for_the_holder(size):
    own = card(sitter(1, 0))
    assert answer(own, holding(sitter(1, -1), own, size)) == "MATCH"
    assert answer(own, holding(sitter(3, -1), own, size)) == "NO_MATCH"
    another = holding(sitter(3, -1), card(sitter(1, 2)), size)
    assert answer(own, another) == ("NO_MATCH" if size < 1 else "UNUSABLE NO_DOMINANT_FACE")


@pytest.mark.parametrize(
    ("trait", "name"),
    [
        ("fingerprint", "crossmatch"),
        ("iris", "casia-interval"),
        ("palmprint", "tongji-roi"),
        ("finger_vein", "sdumla"),
        ("finger_knuckle", "polyu-roi"),
    ],
)
def test_a_trait_with_no_check_is_not_live_and_its_copy_does_not_match(trait, name):
    first, second = people(f"{trait}/{name}")[1][:2]
    decision = decide([first.read_bytes()], [second.read_bytes()], trait)
    assert (decision.outcome.name, decision.liveness) == ("MATCH", Liveness.NOT_CHECKED)
    for copy in (
        first.read_bytes(),
        COPIES["resaved"](rgb(first), np.random.default_rng(7)),
        rgb(first)[4:, 6:],
    ):
        assert answer(first.read_bytes(), copy, trait) == COPY


def test_a_trimmed_or_coded_recording_is_a_copy_and_another_one_is_not():
    first, second = (path.read_bytes() for path in people("voice/librispeech", 8)[0][:2])
    speech = decode_audio(first)
    coded = voice_channels.through(voice_channels.opus(np.random.default_rng(7), 0.5), speech)
    assert answer(first, coded, "voice") == COPY
    assert answer(first, Audio(-0.5 * speech.samples[8000:], speech.rate), "voice") == COPY
    assert answer(first, second, "voice") == "MATCH"


def test_a_minutiae_record_is_no_probe():
    file = people("fingerprint/crossmatch")[1][0].read_bytes()
    extractor = samples.components().extractor("fingerprint")
    record = extractor.write_record(extractor.extract(decode_image(file)), extractor.record_formats[0])
    assert answer(record, record, "fingerprint") == COPY
    assert answer(file, record, "fingerprint") == "UNUSABLE LIVE_CAPTURE_NEEDED"


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (40, 40), (300, 300)])
def test_a_blank_or_tiny_probe_is_unusable(shape):
    iris = people("iris/casia-interval")[1][0].read_bytes()
    assert answer(iris, np.zeros(shape, np.uint8), "iris").startswith("UNUSABLE")
    voice = people("voice/librispeech", 8)[0][0].read_bytes()
    assert answer(voice, Audio(np.zeros(shape[1], np.float32), 16000), "voice").startswith("UNUSABLE")


def test_the_work_of_one_call_is_bounded(monkeypatch):
    monkeypatch.setitem(documents._MOST_PAIRS, Picture, 3)
    takes = [sitter(1, take).capture.rgb for take in (0, 2, 4, 6)]
    with pytest.raises(InvalidRequest, match="Send fewer"):
        decide(takes[:2], takes[2:])
