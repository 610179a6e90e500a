"""Several traits at once, and a gallery's rules. The people are virtual."""

import numpy as np
import pytest

from biomux_client import captures
from tests.harness import decisions, face, iris, outcome, refused, voice

pytestmark = pytest.mark.usefixtures("models")


@pytest.fixture
def staff(client, gallery):
    client.enroll("both", face(0), voice(0), gallery=gallery)
    client.enroll("face-only", face(1), gallery=gallery)
    client.enroll("voice-only", voice(1), gallery=gallery)
    client.enroll("three", face(2), voice(2), iris(2), gallery=gallery)
    return gallery


def test_two_traits_say_more_than_either_and_less_than_their_sum(client, staff):
    decision = client.identify(face(0, 1), voice(0, 1), gallery=staff)
    parts = [trait.score for trait in decision.candidates[0].traits]
    assert outcome(decision) == "MATCH both"
    assert len(parts) == 2 and max(parts) < decision.score < sum(parts)


def test_any_subset_works_on_either_side(client, staff):
    assert outcome(client.identify(face(1, 1), voice(5), iris(5), gallery=staff)) == "MATCH face-only"
    assert outcome(client.identify(iris(2, 1), gallery=staff)) == "MATCH three"
    assert outcome(client.identify(face(7), voice(1, 1), gallery=staff)) == "MATCH voice-only"
    assert outcome(client.verify("face-only", iris(1), gallery=staff)) == "UNUSABLE NOTHING_TO_COMPARE"


def test_an_unusable_capture_leaves_the_other_traits_to_decide(client, staff):
    decision = client.identify(face(0, 1), captures.file("voice", b"static"), gallery=staff)
    assert outcome(decision) == "MATCH both"
    assert [report.usable for report in decision.captures] == [True, False]


def test_voice_alone_does_not_match_a_subject_with_other_traits(client, staff):
    recording = voice(0, 0)
    assert outcome(client.identify(recording, gallery=staff)) == "NO_MATCH VOICE_ALONE"
    assert (
        outcome(client.verify("both", recording, face(8), gallery=staff, false_match_rate=1e-3))
        == "NO_MATCH VOICE_ALONE"
    )
    assert decisions(client.stream_identify([recording], gallery=staff)) == ["NO_MATCH VOICE_ALONE"]
    assert outcome(client.identify(voice(1, 1), gallery=staff)) == "MATCH voice-only"
    client.update_gallery(staff, allow_voice_alone=True)
    assert outcome(client.identify(recording, gallery=staff)) == "MATCH both"


def test_a_required_trait_must_be_there_and_agree(client, staff):
    client.update_gallery(staff, required_traits=["iris"])
    assert outcome(client.identify(face(2, 1), gallery=staff)) == "UNUSABLE TRAIT_MISSING"
    assert outcome(client.identify(face(2), iris(6), gallery=staff)) == "NO_MATCH REQUIRED_TRAIT_DISAGREES"
    assert outcome(client.identify(face(1), iris(6), gallery=staff)) == "NO_MATCH REQUIRED_TRAIT_DISAGREES"
    assert outcome(client.identify(face(2, 1), iris(2, 1), gallery=staff)) == "MATCH three"
    with refused("INVALID_ARGUMENT", "UNKNOWN_TRAIT"):
        client.update_gallery(staff, required_traits=["aura"])


def test_more_captures_of_one_trait_are_not_independent_evidence(client, staff):
    client.update_gallery(staff, skip_lockout=True)

    def score(*probes):
        return client.verify("face-only", *probes, gallery=staff).score

    singles = [score(face(1, take)) for take in (1, 2)]
    assert score(*[face(1, 1)] * 5) == pytest.approx(singles[0])
    assert min(singles) < score(face(1, 1), face(1, 2)) < 0.6 * sum(singles)
    crowd = [face(person) for person in range(10, 30)]
    assert score(*crowd) <= max(max(map(score, crowd)) - np.log10(18), 0)


def test_a_second_template_raises_the_bar(client, staff):
    best = max(client.compare([face(1, take)], [face(1, 2)]).score for take in (0, 1))
    client.enroll("face-only", face(1, 1), gallery=staff)
    assert client.verify("face-only", face(1, 2), gallery=staff).score == pytest.approx(best - np.log10(2))


def test_an_explanation_shows_shares_qualities_and_what_was_missing(client, staff):
    (best,) = client.verify("three", face(2, 1), voice(6), gallery=staff, explain=True).candidates
    shares = {each.trait: each.share for each in best.traits}
    assert shares["face"] > 0.5 and shares["voice"] < 0
    assert sum(map(abs, shares.values())) == pytest.approx(1)
    assert best.traits and all(0 < each.quality <= 1 for each in best.traits)
    assert list(best.missing_traits) == ["iris"]


def test_different_positions_are_never_compared(client, gallery):
    client.enroll("eyes", iris(0, 0, "Left"), gallery=gallery)
    assert outcome(client.identify(iris(0, 1, "left"), gallery=gallery)) == "MATCH eyes"
    assert outcome(client.identify(iris(0, 1), gallery=gallery)) == "MATCH eyes"
    assert outcome(client.identify(iris(0, 1, "right"), gallery=gallery)) == "UNUSABLE NOTHING_TO_COMPARE"
    assert (
        outcome(client.verify("eyes", iris(0, 1, "right"), gallery=gallery)) == "UNUSABLE NOTHING_TO_COMPARE"
    )
