"""Ids and settings as people type them."""

import pytest

from biomux.settings import load_settings
from tests.admin_cli import cli, on_both
from tests.harness import drawn, outcome, refused

SEARCHES = {
    "петров": ["Иван Петров"],
    "ΟΔΥΣΣΕΑΣ": ["Οδυσσέας"],
    "STRASSE": ["Straße"],
    "\u0131ş\u0131k": ["IŞIK İPEK"],
    "ipek": ["IŞIK İPEK"],
    "staff o": ["staff\xa0one"],
    "a_": ["A_1", "a_2"],
    "E\u0301": ["René"],
    "%": [],
}


@pytest.mark.parametrize("place", ["server", "replicas"])
def test_a_search_ignores_case_in_every_script_on_both_databases(request, place):
    servers = request.getfixturevalue(place)
    with on_both(servers if place == "replicas" else [servers] * 2) as (client, _, gallery):
        for name in {"ab1", *(name for names in SEARCHES.values() for name in names)}:
            client.enroll(name, drawn(0), gallery=gallery)
        found = {
            text: sorted(
                each.id for each in client.list_subjects(gallery=gallery, id_contains=text, page_size=1)
            )
            for text in SEARCHES
        }
        assert found == SEARCHES
        client.delete_gallery(gallery, force=True)


@pytest.mark.parametrize(
    "odd", ["staff\xa0one", "staff\u3000one", "\ufeffstaff one", "sta\ufb00 \uff4fne\u200b"]
)
@pytest.mark.parametrize("odd_first", [True, False])
def test_spellings_that_look_alike_are_one_id(client, gallery, odd, odd_first):
    first, second = (odd, "staff one") if odd_first else ("staff one", odd)
    client.enroll(first, drawn(1), gallery=gallery)
    again = client.enroll(second, drawn(1, 1), gallery=gallery)
    assert (again.subject, again.created) == (first, False)
    assert outcome(client.verify(second, drawn(1, 2), gallery=gallery)) == f"MATCH {first}"
    client.verify(second, drawn(2), gallery=gallery)
    assert [each.subject for each in client.list_events(gallery=gallery, subject=second)] == [first] * 2
    with refused("INVALID_ARGUMENT", "BAD_ARGUMENT"):
        client.merge_subjects(first, second, gallery=gallery)
    assert client.update_subject(second, gallery=gallery).id == first
    client.delete_subject(second, gallery=gallery)
    assert client.get_gallery(gallery).subject_count == 0


@pytest.mark.parametrize("name", ["\u200b", "\u200b a"])
def test_an_invisible_character_hides_no_empty_id_or_space(client, gallery, name):
    with refused("INVALID_ARGUMENT", "BAD_ARGUMENT"):
        client.enroll(name, drawn(1), gallery=gallery)


def test_ids_that_mean_something_else_stay_apart(client, gallery):
    for name in ("x2", "x²", "X2"):
        assert client.enroll(name, drawn(1), gallery=gallery).created


def test_the_values_of_settings_ignore_case(monkeypatch):
    for name, value in {
        "SEARCH": "Redis",
        "LOG_LEVEL": "INFO ",
        "LOG_FORMAT": "JSON",
        "CONSOLE": "FALSE",
        "PLUGINS": "Iris",
    }.items():
        monkeypatch.setenv(f"BIOMUX_{name}", value)
    settings = load_settings()
    assert (settings.search, settings.log_level, settings.log_format, settings.console, settings.plugins) == (
        "redis",
        "info",
        "json",
        False,
        ("iris",),
    )


def test_a_manifests_other_columns_are_attributes(server, client, gallery, tmp_path):
    for person, take in ((1, 0), (1, 1), (2, 0)):
        (tmp_path / f"{person}{take}.png").write_bytes(drawn(person, take).file)
    (manifest := tmp_path / "staff.csv").write_text(
        "Subject;File;Name ;Staff number;Taken\nstaff\xa0one;10.png;Ада;007;May\n"
        "staff one;11.png;;007;June\nben;20.png;Ben;;May\n"
    )
    printed = cli(
        server.data_dir, "import", manifest, "--trait", "iris", "--gallery", gallery, "--attribute", "site=HQ"
    )
    assert printed.status == 0 and "'taken' for 'staff\\xa0one': it differs between their rows" in printed.err
    assert [dict(each.attributes) for each in client.list_subjects(gallery=gallery)] == [
        {"name": "Ben", "taken": "May", "site": "HQ"},
        {"name": "Ада", "staff number": "007", "site": "HQ"},
    ]
    listed = cli(server.data_dir, "list", "--gallery", gallery, "--where", "Staff number=007", "--json").json
    assert [each["id"] for each in listed["subjects"]] == ["staff\xa0one"]
    updated = cli(
        server.data_dir,
        "update",
        "ben",
        "--gallery",
        gallery,
        "--attribute",
        "site=",
        "--expire",
        "2d",
        "--json",
    ).json
    assert updated["attributes"] == {"name": "Ben", "taken": "May"} and updated["expire_time"]

    manifest.write_text("subject,file,phone\ncy,20.png,4.47911E+11\n")
    assert (
        "rounded the phone"
        in cli(server.data_dir, "import", manifest, "--trait", "iris", "--gallery", gallery).err
    )
    assert (
        cli(
            server.data_dir, "import", manifest, "--trait", "iris", "--gallery", gallery, "--no-attributes"
        ).status
        == 0
    )


def test_import_names_the_files_that_it_skips(server, gallery, tmp_path):
    (tmp_path / "ada").mkdir()
    for name in ("ada/1.png", "ada/2.docx", "loose.png"):
        (tmp_path / name).write_bytes(drawn(1).file)
    printed = cli(server.data_dir, "import", tmp_path, "--trait", "iris", "--gallery", gallery, "--json")
    assert printed.json["skipped_files"] == [str(tmp_path / "ada/2.docx"), str(tmp_path / "loose.png")]
    assert "2.docx" in printed.err and "loose.png" in printed.err
