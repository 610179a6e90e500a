"""Trained recipes, served to the gRPC client."""

from pathlib import Path

import numpy as np
import pytest

from benchmarks import samples, services
from biomux.media.images import decode_image
from biomux.sdk import Slot
from biomux.serving.subprocess_server import running_server
from tests import shared
from tests.harness import biomux, drawn, outcome, refused
from tests.plugins.recipes.hands import TRAITS, unseen

PEOPLE = range(5)


def enrolled(client, name, recipe, bundle):
    client.create_gallery(name, bundle=str(bundle))
    for person in PEOPLE:
        reply = client.enroll(f"p{person}", *unseen(recipe, person, 0), gallery=name)
        assert outcome(reply) == f"ENROLLED p{person}"
    return name


def search(client, gallery, recipe, person, **options):
    return client.identify(*unseen(recipe, person, 2), gallery=gallery, false_positive_rate=0.05, **options)


@pytest.mark.parametrize("recipe", TRAITS)
def test_people_it_never_saw_are_identified_without_torch(server, client, quick_bundle, recipe):
    gallery = enrolled(client, recipe, recipe, quick_bundle(recipe))
    replies = [search(client, gallery, recipe, person) for person in PEOPLE]
    assert [reply.candidates[0].subject for reply in replies] == [f"p{person}" for person in PEOPLE]
    assert sum(outcome(reply).startswith("MATCH") for reply in replies) >= 4
    assert outcome(client.identify(*unseen(recipe, len(PEOPLE), 0), gallery=gallery)) == "NO_MATCH"

    lacking = client.identify(*unseen(recipe, 0, 2)[1:], gallery=gallery)
    assert outcome(lacking) == "UNUSABLE TRAIT_MISSING"
    assert TRAITS[recipe][0].replace("_", " ") in lacking.reason

    libraries = Path(f"/proc/{server.process.pid}/maps").read_text()
    assert "numpy" in libraries and "libtorch" not in libraries and "sklearn" not in libraries
    client.delete_gallery(gallery, force=True)


@pytest.mark.parametrize("recipe", TRAITS)
def test_every_trait_has_a_say(quick_bundle, recipe):
    fuser = samples.components().bundle(quick_bundle(recipe))
    own, other = (
        {
            Slot(c.trait): fuser.extractors[Slot(c.trait)].extract(decode_image(c.file))
            for c in unseen(recipe, p, 0)
        }
        for p in (0, 3)
    )
    swapped = [fuser.join(own | {slot: other[slot]}) for slot in own]
    assert fuser.compare(fuser.join(own), swapped).max() < 0.99


def test_a_manifest_fills_a_gallery_that_needs_several_traits(server, client, quick_bundle, tmp_path):
    rows = ["subject,trait,file"]
    for person in range(2):
        for capture in unseen("selzg", person, 0)[person:]:
            (tmp_path / f"{person}-{capture.trait}.png").write_bytes(capture.file)
            rows.append(f"p{person},{capture.trait},{person}-{capture.trait}.png")
    (tmp_path / "people.csv").write_text("\n".join(rows))
    client.create_gallery("imported", bundle=str(quick_bundle("selzg")))
    printed = biomux("import", tmp_path / "people.csv", "--gallery", "imported", "--json", server=server).json
    assert (printed["subjects"], [each["reason_code"] for each in printed["refused"]]) == (
        1,
        ["TRAIT_MISSING"],
    )
    client.delete_gallery("imported", force=True)


def test_a_trait_that_the_bundle_lacks_is_refused(client, quick_bundle):
    client.create_gallery("no-iris", bundle=str(quick_bundle("selzg")))
    with refused("INVALID_ARGUMENT", "UNKNOWN_TRAIT"):
        client.identify(drawn(0), gallery="no-iris")
    client.delete_gallery("no-iris")


def test_triton_gives_the_same_scores_and_explanations(client, quick_bundle, tmp_path):
    shared.require(services.TRITON.exists(), "Triton (run .ci/install-tools)")
    bundle, repository = quick_bundle("mixer-vae"), tmp_path / "repository"
    export = ["triton", "export", repository, "--cpu", "--instances", 1, "--bundle", bundle]
    assert biomux(*export, BIOMUX_PLUGINS="recipes").status == 0

    def answer(client):
        reply = search(client, enrolled(client, "eyes", "mixer-vae", bundle), "mixer-vae", 1, explain=True)
        client.delete_gallery("eyes", force=True)
        assert outcome(reply) == "MATCH p1"
        shares = {each.trait: list(each.features) for each in reply.candidates[0].traits[0].attributions}
        return [each.score for each in reply.candidates], shares

    scores, shares = answer(client)
    assert {trait: len(features) for trait, features in shares.items()} == {"iris": 16, "fingerprint": 16}
    assert shares and all(0 < sum(features) < 1 for features in shares.values())
    with (
        services.triton_server(repository) as triton,
        running_server(tmp_path / "data", triton=triton.address, plugins="recipes,fusion") as remote,
        remote.client() as remote_client,
    ):
        remote_scores, remote_shares = answer(remote_client)
        triton.stop()
        with refused("UNAVAILABLE", "TRITON_UNAVAILABLE"):
            enrolled(remote_client, "down", "mixer-vae", bundle)
    assert remote_scores == pytest.approx(scores, abs=1e-3)
    np.testing.assert_allclose(list(remote_shares.values()), list(shares.values()), atol=1e-4)


def test_eval_scores_a_bundle(quick_bundle):
    sets = {"fingerprint": "fvc2004-db3", "palmprint": "polyu-hand"}
    data = [f"--data={trait}={shared.captures(f'{trait}/{name}')}" for trait, name in sets.items()]
    measured = biomux("eval", "--bundle", quick_bundle("selzg"), *data, "--json").json
    assert (measured["subjects"], measured["virtual_people"]) == (10, True)
    assert measured["eer"] < 0.15
