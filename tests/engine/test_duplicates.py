"""One person under two ids."""

from concurrent.futures import ThreadPoolExecutor

from tests.admin_cli import cli, error_of, on_both
from tests.harness import drawn, face, outcome, refused


def test_simultaneous_enrollments_meet_across_replicas(replicas):
    takes = [drawn(1, take) for take in range(6)]
    with on_both(replicas) as (*clients, gallery), ThreadPoolExecutor(6) as pool:
        results = pool.map(
            lambda n: clients[n % 2].enroll(f"n{n}", takes[n], gallery=gallery, unless_known=True), range(6)
        )
        outcomes = sorted(map(outcome, results))
        (winner,) = clients[0].list_subjects(gallery=gallery)
    assert outcomes == [f"ALREADY_KNOWN {winner.id}"] * 5 + [f"ENROLLED {winner.id}"]


def test_dedupe_lists_each_pair_once_with_each_traits_evidence(server, client, gallery, models):
    client.enroll("a", face(0), drawn(1), gallery=gallery)
    client.enroll("again", face(0, 1), drawn(1, 1), gallery=gallery)
    client.enroll("b", face(1), drawn(2), gallery=gallery)
    client.enroll("by eye", drawn(2, 1), gallery=gallery)
    client.enroll("c", face(2), drawn(3), gallery=gallery)
    found = cli(server.data_dir, "dedupe", "--gallery", gallery, "--json").json["duplicates"]
    evidence = {tuple(p["subjects"]): {t["trait"] for t in p["traits"] if t["score"] > 3} for p in found}
    assert len(found) == 2 and evidence == {("a", "again"): {"face", "iris"}, ("b", "by eye"): {"iris"}}
    pages = list(client.find_duplicates(gallery=gallery, page_size=2))
    assert [(page.subject_count, len(page.duplicates)) for page in pages] == [(2, 2), (2, 2), (1, 0)]


def test_merging_moves_the_templates_and_erases_the_duplicate(replicas):
    with on_both(replicas) as (one, other, gallery):
        folder, place = replicas[0].data_dir, f"--gallery={gallery}"
        one.enroll("a", drawn(1, 0, "left"), gallery=gallery)
        one.enroll("again", drawn(1, 0, "left"), drawn(1, 1, "left"), drawn(2, 0, "right"), gallery=gallery)
        one.enroll("b", drawn(3, 0, "left"), gallery=gallery)
        assert other.identify(drawn(2, 1), gallery=gallery).subject == "again"
        for _ in range(2):
            assert len(one.merge_subjects("a", "again", gallery=gallery, request_id="once").templates) == 3
        assert other.identify(drawn(2, 1), gallery=gallery).subject == "a"
        with refused("NOT_FOUND", "SUBJECT_NOT_FOUND"):
            other.get_subject("again", gallery=gallery)
        reasons = [error_of(folder, "merge", "a", name, place) for name in ("b", "a", "nobody")]
        assert reasons == ["SUBJECTS_DISAGREE", "BAD_ARGUMENT", "SUBJECT_NOT_FOUND"]
        assert one.get_gallery(gallery).subject_count == 2
        assert cli(folder, "merge", "a", "b", "--force", place).status == 0
        assert cli(folder, "list", place).out == "a  4 iris\n"
