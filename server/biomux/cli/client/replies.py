"""The server's replies as JSON and as text."""

import json
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from biomux.cli.common import Run
from biomux_client import Decision, EnrollResponse

_ENUM_PREFIXES = {"outcome": "OUTCOME_", "liveness": "LIVENESS_"}


def as_data(message: Message) -> dict[str, Any]:
    data = MessageToDict(message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
    for each in data.get("trait_liveness", ()):
        each |= _short_enums(each)
    return data | _short_enums(data)


def _short_enums(data: dict[str, Any]) -> dict[str, str]:
    return {name: data[name].partition(prefix)[2] for name, prefix in _ENUM_PREFIXES.items() if name in data}


def attribute_text(attributes: Mapping[str, str]) -> str:
    """On one line, whatever they hold."""
    return " ".join(
        f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in sorted(attributes.items())
    )


def notes_on(result: Decision | EnrollResponse) -> list[str]:
    """What was left out, and who else this may be."""
    notes = [
        f"Left out: {' '.join(filter(None, [each.position, each.trait]))}. {each.hints[0].reason}"
        for each in result.left_out
    ]
    if isinstance(result, Decision):
        return notes + ["Another subject matches too."] * result.ambiguous
    verdict = "In review with" if result.in_review else "Matches"
    return notes + [f"{verdict} {each.subject}, score {each.score:.1f}." for each in result.candidates]


def say_result(run: Run, result: Decision | EnrollResponse) -> bool:
    """True for a match or an enrollment."""
    data = as_data(result)
    lines = [" ".join(filter(None, [data["outcome"], result.subject]))]
    if isinstance(result, Decision):
        data.setdefault("score", None)
        if result.HasField("score"):
            notes = [name for name in ("extrapolated", "provisional") if getattr(result.calibration, name)]
            lines[0] += f"  score {result.score:.1f}, needs {', '.join([f'{result.threshold:.1f}', *notes])}"
        lines += [f"  {attribute_text(result.attributes)}"] * bool(result.attributes)
        lines += [f"  in {each.gallery}" for each in result.candidates[:1] if each.gallery and result.subject]
        for candidate in result.candidates[:1]:
            for each in filter(attrgetter("share"), candidate.traits):
                lines.append(
                    f"  {each.trait}: score {each.score:.1f}, quality {each.quality:.2f}, share {each.share:+.0%}"
                )
                lines += [
                    f"    {at.position}: score {at.score:.1f}, quality {at.quality:.2f}"
                    for at in each.positions
                ]
            lines += [f"  {trait}: missing" for trait in candidate.missing_traits]
        if any(each["liveness"] != "NOT_CHECKED" for each in data["trait_liveness"]):
            traits = ", ".join(f"{each['trait']} {each['liveness']}" for each in data["trait_liveness"])
            lines.append(f"  liveness {data['liveness']}: {traits}")
    advice = [
        result.reason,
        *notes_on(result),
        *(hint.reason for capture in result.captures for hint in capture.hints),
    ]
    run.say(data, "\n".join([*lines, *(f"  {each}" for each in dict.fromkeys(advice) if each)]))
    return data["outcome"] in ("MATCH", "ENROLLED")
