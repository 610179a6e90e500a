"""Manifests as people save them, and imports that are broken off."""

import pytest

from biomux_client import CallError, Client
from tests.admin_cli import cli
from tests.harness import drawn

CLEAN = "subject,file,trait,position\nZoë,eyes/1.png,iris,left\n007,eyes/2.png,iris,\n"


@pytest.fixture
def run(server, gallery, tmp_path):
    (tmp_path / "eyes").mkdir()
    for person in (1, 2, 3):
        (tmp_path / "eyes" / f"{person}.png").write_bytes(drawn(person).file)

    def run(content, *options):
        (tmp_path / "people.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return cli(
            server.data_dir, "import", tmp_path / "people.csv", "--gallery", gallery, "--json", *options
        )

    return run


def enrolled(client, gallery):
    return {each.id: [t.position for t in each.templates] for each in client.list_subjects(gallery=gallery)}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\"),
        "sep=;\nStaff, 2026;;;\n;;;\n" + CLEAN.replace(",", ";").replace("\n0", "\n;;;\n\n0"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        ' File , SUBJECT ,Note,Trait,Position\n"eyes/1.png", "Zoë","a, b\nc",IRIS,Left\neyes/2.png,007,,Iris',
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(run, client, gallery, content):
    assert run(content).status == 0
    assert enrolled(client, gallery) == {"Zoë": ["left"], "007": [""]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("subject", "name"), "columns subject and file"),
        (CLEAN.replace("trait", "File"), "two columns named file"),
        (CLEAN + ",eyes/3.png,iris,", "line 4, its subject is empty"),
        (CLEAN + "c,eyes/3.png", "line 4, it names no trait"),
        (CLEAN + "Doe, Jo,eyes/3.png,iris,left", "line 4, it has more cells"),
        (CLEAN + '"c,eyes/3.png,iris', "line 4 is not CSV"),
        (CLEAN + "1.23457E+15,eyes/3.png,iris", "rounded the id"),
        ("subject;file;trait;dpi\na;eyes/1.png;iris;1.000", "dpi '1.000' is unclear"),
        ("subject,file\n", "no rows"),
    ],
)
def test_a_faulty_manifest_is_named_before_anyone_is_enrolled(run, client, gallery, content, cause):
    printed = run(content)
    assert printed.status == 2 and cause in printed.json["error"]["message"]
    assert not enrolled(client, gallery)


def test_each_refused_row_is_reported_and_the_rest_go_in(run, client, gallery):
    printed = run(
        CLEAN + "c,eyes/none.png\nd,people.csv\ne,eyes/3.png,aura\nZoë,eyes/3.png,,left\n", "--trait", "iris"
    )
    reasons = sorted(each["reason_code"] for each in printed.json["refused"])
    assert (printed.status, reasons) == (
        1,
        ["CAPTURES_DISAGREE", "UNDECODABLE", "UNKNOWN_TRAIT", "UNREADABLE"],
    )
    assert enrolled(client, gallery).keys() == {"Zoë", "007"}


def test_an_import_goes_on_where_it_was_broken_off(run, server, client, gallery, monkeypatch):
    manifest = (
        "subject,file,trait,position\n" + "a,eyes/1.png,iris,L\na,eyes/2.png,iris,R\nb,eyes/3.png,iris,left\n"
    )
    enroll = Client.enroll

    def until_the_outage(caller, subject, capture, **options):
        if subject == "b":
            raise CallError(None, "DATABASE_UNAVAILABLE", "The database did not answer.")
        return enroll(caller, subject, capture, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Client, "enroll", until_the_outage)
        assert run(manifest).status == 2
    assert run(manifest).json.items() >= {"files": 3, "resumed": 2}.items()
    assert client.get_gallery(gallery).revision == 3 and not list(server.data_dir.glob("*.journal"))
    client.delete_subject("a", gallery=gallery)
    assert run(manifest).json["resumed"] == 0 and len(enrolled(client, gallery)["a"]) == 2


def test_an_empty_setting_is_not_set(tmp_path):
    (tmp_path / "biomux.toml").write_text('audit_days = ""')
    assert cli(tmp_path, "keys", "create", "a", "--role", "admin", "--new-database").status == 0


def test_a_link_in_a_circle_is_followed_once(server, gallery, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "1.png").write_bytes(drawn(1).file)
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    (tmp_path / "a" / "gone.png").symlink_to(tmp_path / "nowhere")
    printed = cli(server.data_dir, "import", tmp_path, "--trait", "iris", "--gallery", gallery, "--json")
    assert printed.json.items() >= {"files": 1, "refused": [], "skipped": 1}.items()
