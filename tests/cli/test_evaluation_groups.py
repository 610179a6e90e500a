"""`biomux eval --groups`."""

import csv
import shutil

import pytest

from tests.harness import biomux, people
from tests.shared import captures as sample

MARKUP = "<script>alert(1)</script>"


def evaluate(folder, text, *options):
    (folder.parent / "groups.csv").write_bytes(text.encode())
    return biomux("eval", folder, "--trait", "face", "--groups", folder.parent / "groups.csv", *options)


@pytest.fixture
def folder(tmp_path, models):
    """Subject 1 is subject 0 again, and subject 3 has a stranger's picture and a broken file."""
    faces = people("face/lfw", 3)
    files = [
        faces[0][:2],
        faces[0][2:3],
        faces[1][:2],
        [faces[2][0], faces[3][0]],
        faces[4][:1],
        faces[5][:1],
    ]
    for subject, paths in enumerate(files):
        (tmp_path / "people" / f"p{subject}").mkdir(parents=True)
        for path in paths:
            shutil.copy(path, tmp_path / "people" / f"p{subject}" / f"{path.parent.name}-{path.name}")
    (tmp_path / "people/p3/broken.jpg").write_bytes(b"x")
    return tmp_path / "people"


def test_each_group_has_its_own_errors_and_refusals(folder):
    rows = ["Staff list;", "Group;Subject", "Night shift;p0", "night\xa0shift ;p1", ";", "007;p2", "007;p3"]
    rows += ["007;p3", f"{MARKUP};p4", "007;gone"]
    report = folder.parent / "report.html"
    printed = evaluate(folder, "\ufeff" + "\r\n".join(rows), "--json", "--report", report)
    groups = printed.json["groups"]
    assert list(groups) == ["007", MARKUP, "Night shift"] and printed.json["subjects_without_group"] == 1
    assert "left out of the groups: 'p5'" in printed.err and "without captures: 'gone'" in printed.err

    def measured(name):
        group, at = groups[name], groups[name]["at_score"]["3"]
        pairs = group["impostor_pairs"], group["genuine_pairs"]
        return *pairs, at["fmr"], at["observed_over_stated"], at["fnmr"], group["failure_to_acquire"]

    assert measured("Night shift") == (2, 1, 1, 1000, 0, 0)
    assert measured("007") == (4, 4, 0, 0, 0.75, 0.2) and groups["007"]["unusable"] == {"UNDECODABLE": 1}
    assert measured(MARKUP) == (0, 0, None, None, None, 0)
    page = report.read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and "1 (1,000.0x)*" in page


def test_a_folder_of_strangers_has_false_match_rates_alone(tmp_path, models):
    with sample("face/fairface.csv").open() as file:
        rows = list(csv.DictReader(file))[:40]
    for row in rows:
        shutil.copytree(sample("face/fairface") / row["subject"], tmp_path / "strangers" / row["subject"])
    text = sample("face/fairface.csv").read_text()
    printed = evaluate(tmp_path / "strangers", text, "--report", tmp_path / "report.html")
    assert printed.status == 0 and "more" in printed.err
    for group in {row["group"] for row in rows}:
        (line,) = (line for line in printed.out.splitlines() if line.startswith(f"{group}  "))
        assert int(line.removeprefix(group).split()[0]) == sum(row["group"] == group for row in rows)
        assert "no trials" in line and f"<bdi>{group}</bdi>" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,group\np0,a\np0,b\n", "in line 3, 'p0' is in the group 'b', but above in 'a'"),
        ("subject,group\n0,a\n", "none of its subjects ('0') is in the folder, which has 'p0'"),
        ("subject,team\np0,a\n", "no row names the columns subject and group"),
    ],
)
def test_a_fault_in_the_file_is_named(folder, text, message):
    printed = evaluate(folder, text)
    assert printed.status == 2 and message in printed.err
