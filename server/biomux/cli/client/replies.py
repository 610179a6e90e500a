"""The server's replies as JSON and as text."""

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


def say_result(run: Run, result: Decision | EnrollResponse) -> bool:
    """True for a match or an enrollment."""
    data = as_data(result)
    lines = [" ".join(filter(None, [data["outcome"], result.subject]))]
    if isinstance(result, Decision):
        data.setdefault("score", None)
        if result.HasField("score"):
            notes = [name for name in ("extrapolated", "provisional") if getattr(result.calibration, name)]
            lines[0] += f"  score {result.score:.1f}, needs {', '.join([f'{result.threshold:.1f}', *notes])}"
        for candidate in result.candidates[:1]:
            lines += [
                f"  {each.trait}: score {each.score:.1f}, quality {each.quality:.2f}, share {each.share:+.0%}"
                for each in candidate.traits
                if each.share
            ]
            lines += [f"  {trait}: missing" for trait in candidate.missing_traits]
        if any(each["liveness"] != "NOT_CHECKED" for each in data["trait_liveness"]):
            traits = ", ".join(f"{each['trait']} {each['liveness']}" for each in data["trait_liveness"])
            lines.append(f"  liveness {data['liveness']}: {traits}")
    advice = [result.reason, *(hint.reason for capture in result.captures for hint in capture.hints)]
    run.say(data, "\n".join([*lines, *(f"  {each}" for each in dict.fromkeys(advice) if each)]))
    return data["outcome"] in ("MATCH", "ENROLLED")
