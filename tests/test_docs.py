"""The manual is complete, its links lead somewhere, and its commands work."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from datetime import UTC, datetime

import click
import pytest

from biomux.cli.main import main
from biomux.serving.subprocess_server import running_server
from biomux.settings import Settings, load_settings
from tests.admin_cli import new_key
from tests.harness import biomux, drawn, people
from tests.shared import ROOT, captures

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_every_setting_command_and_page_is_listed():
    assert [
        name for name in Settings.model_fields if f"`{name}`" not in (ROOT / "docs/settings.md").read_text()
    ] == []
    assert [name for name in main.commands if f"`{name}`" not in (ROOT / "docs/cli.md").read_text()] == []
    assert [
        page.name for page in (ROOT / "docs").glob("*.md") if f"docs/{page.name}" not in PAGES[0].read_text()
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_have_the_options_shown(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                anchor
            )
    for line in re.findall(r"(?:^ *|`)biomux ([a-z][^`#\n]*)", text, re.MULTILINE):
        command, words = main, line.split()
        while isinstance(command, click.Group) and words:
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", line)) <= known | {"--help"}, line


@pytest.fixture
def desk(tmp_path, models):
    """The files that the examples name."""
    faces, voices, eyes = (
        people("face/vidtimit"),
        people("voice/librispeech", 8),
        people("iris/casia-interval"),
    )
    files = {
        "ada-1.jpg": faces[0][0],
        "ada-2.jpg": faces[0][-1],
        "ada-1.flac": voices[0][0],
        "ada-2.flac": voices[0][-1],
    }
    files |= {"ada-left.jpg": eyes[0][0], "ada-right.jpg": eyes[1][0], "people": captures("face/vidtimit")}
    files |= {
        "talker-1.mpg": captures("video/grid/bbaf2n.mpg"),
        "talker-2.mpg": captures("video/grid/bbaf3s.mpg"),
    }
    for name, source in files.items():
        (tmp_path / name).symlink_to(source)
    with running_server(tmp_path / "data", models_dir=models, plugins="face voice iris fusion") as server:
        yield server


def test_the_tour_of_the_cli_and_the_python_examples_run(desk, tmp_path):
    for line in blocks("cli.md", "sh")[0].splitlines():
        printed = biomux(*shlex.split(line)[1:], server=desk, cwd=tmp_path)
        assert printed.status == 0, (line, printed)
    environment = os.environ | {"BIOMUX_SERVER": desk.address, "BIOMUX_API_KEY": desk.key}
    printed = [
        subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True, stdout=subprocess.PIPE
        ).stdout
        for code in blocks("api.md", "python")
    ]
    assert printed[0].startswith(b"OUTCOME_NO_MATCH") and float(printed[1]) > 5


def test_the_example_settings_load(tmp_path):
    (tmp_path / "biomux.toml").write_text(blocks("settings.md", "toml")[0])
    assert load_settings(tmp_path / "biomux.toml").tls_key.name == "server.key"


def test_the_architecture_page_has_the_import_contracts_layers_and_names_real_files():
    page = (ROOT / "docs/architecture.md").read_text()
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    enforced = {each["containers"][0]: each["layers"] for each in contracts if each["type"] == "layers"}
    described = {
        package: [" | ".join(re.findall(r"`(\w+)`", row.split("|")[1])) for row in rows.splitlines()]
        for package, rows in re.findall(r"\| `([\w.]+)` \| Job \|\n.*\n((?:\|.*\n)+)", page)
    }
    assert len(described) == 3 and described == enforced
    paths = re.findall(r"`([\w/.]+(?:/|\.py|\.proto))`", page[page.index("## The path") :])
    assert len(paths) > 30
    assert [
        path for path in paths if not ((ROOT / path).exists() or (ROOT / "server/biomux" / path).exists())
    ] == []


def test_the_tutorial_gives_the_answers_that_it_shows(tmp_path):
    def without_numbers(text):
        return re.sub(r"(score|quality|share) [+\d.]+", r"\1", text)

    draw, call = re.findall(r"<<'END'\n(.*?)END", "".join(blocks("tutorial.md", "sh")), re.DOTALL)
    subprocess.run([sys.executable, "-c", draw], cwd=tmp_path, check=True)
    steps = re.findall(r"\$ biomux (.*)\n([^$]*)", "".join(blocks("tutorial.md", "console")))
    assert len(steps) == 6
    with running_server(tmp_path / "data", plugins="fingerprint iris fusion") as server:
        for line, shown in steps:
            printed = biomux(*shlex.split(line), server=server, cwd=tmp_path)
            assert without_numbers(printed.out) == without_numbers(shown)
        environment = os.environ | {"BIOMUX_SERVER": server.address, "BIOMUX_API_KEY": server.key}
        printed = subprocess.check_output([sys.executable, "-c", call], cwd=tmp_path, env=environment)
    assert printed == b"OUTCOME_MATCH ben\n"


def test_onboarding_with_curl_alone(tmp_path, models):
    frames = people("face/vidtimit")[0]
    for name, frame in {
        "card.jpg": frames[0],
        "selfie.jpg": frames[-1],
        "later.jpg": frames[len(frames) // 2],
    }.items():
        (tmp_path / name).symlink_to(frame)
    with running_server(tmp_path / "data", models_dir=models, plugins="face fusion") as server:
        variables = {
            "BIOMUX": server.console.rstrip("/"),
            "KEY": new_key(server, "integrator"),
            "no_proxy": "*",
        }
        printed = subprocess.check_output(
            ["sh", "-ec", blocks("http.md", "sh")[0]], cwd=tmp_path, env=os.environ | variables
        )
    assessed, compared, enrolled, found, updated, listed, deleted = map(json.loads, printed.splitlines())
    assert assessed["assessments"][0]["liveness"] == compared["decision"]["liveness"] == "LIVENESS_LIVE"
    assert (compared["decision"]["outcome"], enrolled["created"]) == ("OUTCOME_MATCH", True)
    assert (found["decision"]["subject"], found["decision"]["attributes"]) == ("c-1001", {"name": "Ada King"})
    assert updated["attributes"] == {"name": "Ada King", "plan": "gold"}
    assert ([(each["id"], each["source"]) for each in listed["events"]], deleted) == (
        [(found["decision"]["id"], "branch-7")],
        {},
    )


def test_the_attendance_list_has_those_who_came(server, client):
    client.create_gallery("staff")
    for person, name in enumerate(("Ada", "Ben", "Cy")):
        client.enroll(f"e{person}", drawn(person), gallery="staff", attributes={"name": name})
    for person in (1, 0, 9, 1):
        client.identify(drawn(person, 1), gallery="staff")
    noon = f"UTC{datetime.now(UTC).hour - 12:+}"  # so that the day can't end during the test
    variables = {
        "BIOMUX_SERVER": server.address,
        "BIOMUX_API_KEY": new_key(server, "integrator", "staff"),
        "TZ": noon,
    }
    printed = subprocess.check_output(
        [sys.executable, "-c", blocks("events.md", "python")[0]], env=os.environ | variables, text=True
    )
    client.delete_gallery("staff", force=True)
    assert re.sub(r"1[23]:\d\d", "T", printed) == "e0  Ada  first T  last T\ne1  Ben  first T  last T\n"
