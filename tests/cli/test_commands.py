"""The client commands, run as a user runs them."""

import json
import re
import subprocess
import sys

import av
import PIL.Image
import pytest

from benchmarks.services import free_port
from tests.harness import biomux, drawn, people
from tests.shared import captures as sample


@pytest.fixture
def run(server, gallery, tmp_path):
    for person in (1, 2):
        for take in (0, 1):
            (tmp_path / f"{person}-{take}.png").write_bytes(drawn(person, take).file)
    return lambda *arguments: biomux(*arguments, "--gallery", gallery, server=server, cwd=tmp_path)


def test_enroll_identify_verify_list_delete(run):
    assert run("enroll", "Zoë", "--iris", "left=1-0.png").out == "ENROLLED Zoë\n"
    matched, stranger = (run("identify", "--iris", file, "--json") for file in ("1-1.png", "2-1.png"))
    assert (
        matched.status == 0
        and matched.json.items() >= {"outcome": "MATCH", "subject": "Zoë", "reason": ""}.items()
    )
    assert (stranger.status, stranger.json["outcome"], stranger.json["subject"]) == (1, "NO_MATCH", "")
    assert stranger.json["score"] < 3 < matched.json["score"]
    assert run("verify", "Zoë", "--capture", "iris=left=1-1.png", "--explain").out.startswith(
        "MATCH Zoë  score"
    )
    assert run("list", "--json").json["subjects"][0]["templates"][0]["position"] == "left"
    assert [run("delete", "Zoë").status for _ in range(2)] == [0, 2]


def test_unusable_is_status_1_and_an_error_is_status_2(run, tmp_path):
    (tmp_path / "note.png").write_text("hello")
    unusable = run("identify", "--iris", "note.png", "--json")
    assert (unusable.status, unusable.json["outcome"], unusable.json["score"]) == (1, "UNUSABLE", None)
    for arguments in (
        ["identify"],
        ["identify", "--iris", "none.png"],
        ["verify", "nobody", "--iris", "1-0.png"],
        ["stream", "note.mp4"],
    ):
        printed = run(*arguments)
        assert printed.status == 2 and "Error: " in printed.err and "Traceback" not in printed.err
    down = biomux("list", "--json", "--server", f"127.0.0.1:{free_port()}", "--data-dir", tmp_path)
    assert (down.status, down.json["error"]["reason"]) == (2, "NO_SERVER")


def test_a_film_is_enrolled_and_streamed(run, models):
    first, second, other = (sample(f"video/grid/{name}.mpg") for name in ("bbaf2n", "bbaf3s", "lbax4n"))
    assert run("enroll", "talker", "--face", first, "--voice", first).status == 0
    assert (
        run("stream", second, "--json").json["subject"]
        == run("identify", "--face", second, "--json").json["subject"]
        == "talker"
    )
    refused = run("stream", other, "--verify", "talker", "--json")
    assert (refused.status, refused.json["outcome"]) == (1, "NO_MATCH")
    assert {each["trait"] for each in refused.json["candidates"][0]["traits"]} == {"face", "voice"}


def test_import_reports_refusals_skips_strays_and_can_be_run_again(run, tmp_path):
    files = {
        "a/1.PNG": drawn(1).file,
        "a/deep/2.png": drawn(1, 1).file,
        "b/1.png": drawn(2).file,
        "b/2.png": b"broken",
    }
    files |= dict.fromkeys(
        ["a/Thumbs.db", "a/._1.png", "README.txt", "logo.png", "__MACOSX/a/1.png"], b"litter"
    )
    for name, data in files.items():
        (tmp_path / "people" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "people" / name).write_bytes(data)
    for _ in range(2):
        printed = run("import", "people", "--trait", "iris", "--json")
        assert printed.json.items() >= {"subjects": 2, "files": 3, "skipped": 5}.items()
        assert [(each["file"], each["reason_code"]) for each in printed.json["refused"]] == [
            ("people/b/2.png", "UNDECODABLE")
        ]
        assert run("list").out == "a  2 iris\nb  1 iris\n"


def test_fingerprint_records_go_out_and_come_back(run, tmp_path):
    first, second, *_ = people("fingerprint/crossmatch")[0]
    run("enroll", "a", "--fingerprint", first, "--dpi", 500)
    for record_format in ("iso-19794-2", "ansi-378"):
        (record,) = run("records", "a", "out", "--format", record_format, "--json").json["records"]
        assert (tmp_path / record["file"]).read_bytes().startswith(b"FMR\0")
        assert run("enroll", record_format, "--fingerprint", record["file"]).status == 0
        assert run("verify", record_format, "--fingerprint", second).status == 0


def test_galleries_are_managed(server):
    made = biomux(
        "galleries",
        "create",
        "visas",
        "--skip-liveness",
        "--require",
        "iris,finger-vein",
        "--json",
        server=server,
    )
    assert made.json.items() >= {"skip_liveness": True, "required_traits": ["iris", "finger_vein"]}.items()
    assert (
        biomux("galleries", "update", "visas", "--require", "", server=server).out
        == "visas  0 subjects  no liveness check\n"
    )
    assert biomux("galleries", "delete", "visas", server=server).status == 0


@pytest.mark.parametrize(
    ("text", "variables", "complaint"),
    [
        ("prot = 1", {}, "Unknown setting prot in .* Did you mean port"),
        ("", {"BIOMUX_MODEL_DIR": "x"}, "Did you mean models_dir"),
        ("port = 70000", {}, "port in .*65535"),
        ("port: 1", {}, "as TOML"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, variables, complaint):
    (tmp_path / "biomux.toml").write_text(text)
    printed = biomux(
        "keys", "list", "--config", tmp_path / "biomux.toml", "--data-dir", tmp_path, **variables
    )
    assert printed.status == 2 and re.search(complaint, printed.err)


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path):
    (tmp_path / "biomux.toml").write_bytes(b"\xef\xbb\xbfData-Dir = 'file'\r\n")
    for flags, variables, expected in (
        ([], {}, "file"),
        ([], {"BIOMUX_DATA_DIR": "variable"}, "variable"),
        (["--data-dir", "flag"], {"BIOMUX_DATA_DIR": "x"}, "flag"),
    ):
        create = "keys", "create", "a", "--role", "admin", "--new-database"
        biomux(*create, *flags, cwd=tmp_path, BIOMUX_CONFIG="biomux.toml", **variables)
        assert (tmp_path / expected / "biomux.db").exists()


def test_client_commands_load_none_of_the_servers_libraries():
    code = "import json, sys, biomux.cli.main; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)
    assert not {"numpy", "cv2", "onnxruntime", "sqlalchemy", "numba", "av", "scipy", "torch"} & set(loaded)


def test_the_demo_runs_with_no_models_and_no_samples(tmp_path):
    printed = biomux("demo", "--json", BIOMUX_MODELS_DIR=tmp_path)
    assert printed.status == 0 and "SYNTHETIC" in printed.err, printed.err
    assert [step["outcome"] for step in printed.json["steps"]] == ["ENROLLED"] * 3 + ["MATCH"] * 8 + [
        "NO_MATCH"
    ]


def test_the_demo_uses_a_folder_of_real_captures(models):
    printed = biomux("demo", sample("face/vidtimit"), "--json")
    assert printed.status == 0 and not printed.json["synthetic"]
    assert printed.json["steps"][0]["person"] == "fadg0"


def test_a_print_in_a_film_is_a_spoof_though_another_trait_matches(run, client, gallery, models, tmp_path):
    with (
        av.open(tmp_path / "print.mp4", "w") as film,
        PIL.Image.open(min(sample("spoof/nuaa/print").iterdir())) as still,
    ):
        stream = film.add_stream("mpeg4", 25, width=still.width, height=still.height, bit_rate=8_000_000)
        for frame in [av.VideoFrame.from_image(still) for _ in range(3)] + [None]:
            film.mux(stream.encode(frame))
    run("enroll", "a", "--iris", "1-0.png")
    client.update_gallery(gallery, skip_liveness=False)
    assert run("verify", "a", "--iris", "1-1.png", "--face", "print.mp4", "--json").json["outcome"] == "SPOOF"


def test_wrong_usage_is_json_too(run):
    for arguments in (["identify", "--face", "none.jpg"], ["verify"], ["list", "--colour"]):
        printed = run(*arguments, "--json")
        assert (printed.status, printed.json["error"]["reason"]) == (2, "BAD_USAGE")
