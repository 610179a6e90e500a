"""Error rates of every trait on every sample set, and of whole searches through the client.

Parts are traits, "search" and "streams".
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import samples
from biomux.evaluation import scoring
from biomux.evaluation.datasets import trial_masks
from biomux.evaluation.figures import figures
from biomux.evidence.rates import equal_error_rate
from biomux.media.folders import read_folder
from biomux.serving.subprocess_server import RunningServer, running_server
from biomux_client import Decision, Outcome, captures, sources

ENROLLED = 1000


def run(*parts: str) -> dict[str, Any]:
    parts = parts or (*samples.SETS, "search", "streams")
    found = {f"{trait}/{name}": _set(trait, name) for trait in parts for name in samples.SETS.get(trait, ())}
    if "fingerprint" in parts:
        found["fingerprint/crossmatch against uareu"] = _across_sensors()
    if "search" in parts or "streams" in parts:
        with (
            tempfile.TemporaryDirectory() as folder,
            running_server(Path(folder), models_dir=samples.MODELS) as server,
        ):
            found |= {"search": search_lfw(server)[0], "streams": stream_grid(server)}
    return found


def _set(trait: str, name: str) -> dict[str, Any]:
    items = samples.items(trait, name)
    scored = scoring.score(samples.pipeline(), items, scoring.acquire_all(samples.pipeline(), items))
    whole, scores, (genuine, impostor) = figures(scored), scoring.as_trials(scored.fused), trial_masks(items)
    tuned = np.array(samples.in_fitting_half(items))
    halves = {"eer_tuning_half": np.outer(tuned, tuned), "eer_other_half": np.outer(~tuned, ~tuned)}
    return {
        **{
            key: whole[key]
            for key in ("genuine_pairs", "impostor_pairs", "failure_to_acquire", "eer", "rank_1")
        },
        **{
            key: equal_error_rate(scores[genuine & half], scores[impostor & half])
            for key, half in halves.items()
        },
        "fnmr_at_fmr_1e-4": whole["fnmr_at_fmr"]["1e-4"],
        **{
            f"{rate}_at_score_{level}": whole["at_score"][level][rate]
            for level in "34"
            for rate in ("fmr", "fnmr")
        },
    }


def _across_sensors() -> dict[str, Any]:
    one, other = samples.items("fingerprint", "crossmatch"), samples.items("fingerprint", "uareu")
    scored = scoring.score(
        samples.pipeline(), one + other, scoring.acquire_all(samples.pipeline(), one + other)
    )
    scores = scoring.as_trials(scored.fused[: len(one), len(one) :])
    same = np.array([[a.subject == b.subject for b in other] for a in one])
    return {"genuine_pairs": int(same.sum()), "eer": equal_error_rate(scores[same], scores[~same])}


def search_lfw(server: RunningServer) -> tuple[dict[str, Any], list[Decision]]:
    """The first picture of the first 1,000 people is imported, and every other picture is searched.

    A picture that import refuses makes each search for that person a miss.
    """
    people = read_folder(samples.DATA / "face" / "lfw").subjects
    enrolled = list(people)[:ENROLLED]
    probes = [(name, path) for at, name in enumerate(people) for path in people[name][at < ENROLLED :]]
    with server.client() as client, tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(8) as pool:
        for name in enrolled:
            Path(folder, name).mkdir()
            Path(folder, name, "1.jpg").symlink_to(people[name][0])
        client.create_gallery("lfw", skip_liveness=True)
        arguments = [
            "import",
            folder,
            "--trait",
            "face",
            "--gallery",
            "lfw",
            "--data-dir",
            str(server.data_dir),
        ]
        subprocess.run(
            [sys.executable, "-m", "biomux", *arguments, "--server", server.address], capture_output=True
        )
        count = client.get_gallery("lfw").subject_count
        found = list(
            pool.map(lambda probe: client.identify(captures.file("face", probe[1]), gallery="lfw"), probes)
        )
        client.delete_gallery("lfw", force=True)
    mated = [
        each.subject == name for (name, _), each in zip(probes, found, strict=True) if name <= enrolled[-1]
    ]
    strangers = found[len(mated) :]
    third_stranger = sorted(each.score for each in strangers)[-3]
    above_it = [
        each.score > third_stranger and each.candidates[0].subject == name
        for (name, _), each in zip(probes[: len(mated)], found, strict=False)
    ]
    return {
        "refused_at_import": ENROLLED - count,
        "mated_searches": len(mated),
        "missed": 1 - float(np.mean(mated)),
        "missed_with_two_false_positives": 1 - float(np.mean(above_it)),
        "stranger_searches": len(strangers),
        "false_positives": sum(bool(each.subject) for each in strangers),
    }, found


def stream_grid(server: RunningServer) -> dict[str, str]:
    """One clip is enrolled, and the others are streamed, with liveness on."""
    first, *others = sorted((samples.DATA / "video" / "grid").glob("*.mpg"))
    options: dict[str, Any] = {"gallery": "grid", "every_frame": True}
    with server.client() as client:
        client.create_gallery("grid")
        list(client.stream_enroll("talker", sources.recording(first), **options))
        last: dict[str, Any] = {
            clip.stem: list(client.stream_identify(sources.recording(clip), **options))[-1] for clip in others
        }
        client.delete_gallery("grid", force=True)
    return {name: Outcome.Name(decision.outcome).removeprefix("OUTCOME_") for name, decision in last.items()}
