"""Any run of writes, on either replica, leaves the gallery as a dictionary says it should be."""

import random

import pytest

from biomux_client import CallError
from tests.admin_cli import on_both, tried
from tests.harness import drawn, outcome

NAMES, PEOPLE = ["a", "A", "é", "b/c"], range(1, 5)


def step(draw, client, gallery, model):
    """`model` holds the people whose eyes each subject has."""
    name, other, person = draw.choice(NAMES), draw.choice(NAMES), draw.choice(PEOPLE)
    action = draw.choice(["enroll", "enroll", "replace", "unless known", "delete", "merge"])
    if action in ("delete", "merge"):
        possible = name in model and (action == "delete" or (other in model and other != name))
        try:
            if action == "merge":
                client.merge_subjects(other, name, gallery=gallery, force=True)
            else:
                client.delete_subject(name, gallery=gallery)
        except CallError as error:
            assert not possible and error.reason in ("SUBJECT_NOT_FOUND", "BAD_ARGUMENT")
            return
        assert possible
        gone = model.pop(name)
        if action == "merge":
            model[other] |= gone
        return
    options = {"replace": action == "replace", "unless_known": action == "unless known"}
    result = tried(client.enroll, name, drawn(person, draw.randrange(2)), gallery=gallery, **options)
    twins = [each for each in model if each != name and person in model[each]]
    if action == "unless known" and twins:
        assert result in [f"ALREADY_KNOWN {twin}" for twin in twins]
    elif action != "replace" and person not in model.get(name, {person}):
        assert result == "UNUSABLE CAPTURES_DISAGREE"
    else:
        assert result == f"ENROLLED {name}"
        model[name] = {person} | (set() if action == "replace" else model.get(name, set()))


@pytest.mark.parametrize("seed", [0, 7])
def test_the_gallery_follows_its_model(replicas, seed):
    draw, model = random.Random(seed), {}
    with on_both(replicas) as (*clients, gallery):
        for _ in range(40):
            step(draw, draw.choice(clients), gallery, model)
            reader, person = draw.choice(clients), draw.choice(PEOPLE)
            assert sorted(each.id for each in reader.list_subjects(gallery=gallery, page_size=3)) == sorted(
                model
            )
            assert reader.get_gallery(gallery).subject_count == len(model)
            decision = reader.identify(drawn(person, 2), gallery=gallery)
            matching = {each.subject for each in decision.candidates if each.score >= decision.threshold}
            assert matching == {name for name in model if person in model[name]}, outcome(decision)
