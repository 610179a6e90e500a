"""What each role may call and see."""

import json
import queue
import re

import grpc
import pytest
from google.protobuf import descriptor_pool, message_factory
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from biomux_client import Capture, Decision, Interim
from tests.admin_cli import cli, client_as, new_key
from tests.harness import drawn, eventually, face, outcome, refused, voice
from tests.web import http, stream

SENSOR = {"Identify", "Verify", "StreamingIdentify", "StreamingVerify", "Assess", "ListTraits"}
SENSOR |= {"GetLimits", "GetOwnApiKey"}
INTEGRATOR = SENSOR | set(
    """Compare Feedback Enroll StreamingEnroll GetSubject ListSubjects DeleteSubject UnlockSubject
    DeleteTemplate ListReviews MarkDifferent UpdateSubject ListEvents WatchEvents GetHealth
    FindDuplicates MergeSubjects GetGallery ListGalleries""".split()
)
ADMIN = INTEGRATOR | set(
    """ExportRecords CreateGallery UpdateGallery DeleteGallery
    CreateApiKey ListApiKeys RevokeApiKey ListAuditEntries""".split()
)
NAMING_NO_GALLERY = set(
    "Compare Assess ListTraits Feedback ListGalleries CreateApiKey ListApiKeys RevokeApiKey".split()
)
NAMING_NO_GALLERY |= {"GetLimits", "GetOwnApiKey"}
REFUSALS = (grpc.StatusCode.PERMISSION_DENIED, grpc.StatusCode.UNAUTHENTICATED)


@pytest.fixture(scope="module")
def grpc_walk(server):
    """Calls every RPC that the server itself lists, on a gallery that does not exist."""
    with grpc.insecure_channel(server.address) as channel:
        listed = ProtoReflectionDescriptorDatabase(channel)
        names = [name for name in listed.get_services() if not name.startswith("grpc.")]
        methods = [m for name in names for m in descriptor_pool.Default().FindServiceByName(name).methods]

        def gets_in(method, key):
            request = message_factory.GetMessageClass(method.input_type)()
            aim(request, any(word in method.name for word in ("ubject", "Records", "Template", "Different")))
            call = channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")
            try:
                list(call(iter([request.SerializeToString()]), metadata=[("authorization", f"Bearer {key}")]))
            except grpc.RpcError as error:
                return error.code() not in REFUSALS
            return True

        assert {method.name for method in methods} == ADMIN, "give the new RPC a role here"
        yield lambda key: {method.name for method in methods if gets_in(method, key)}


@pytest.fixture(scope="module")
def http_walk(server):
    """The same for every route that the server describes."""
    document = http(server, "GET", "openapi.json").json()
    routes = {
        operation["operationId"]: (method, re.sub(r"\{\w+\}", "none", path[1:]))
        for path, methods in (document["paths"] | document["x-streams"]).items()
        for method, operation in methods.items()
    }
    queries = dict.fromkeys(("ListEvents", "ListAuditEntries"), "gallery=galleries/none")
    queries |= {"WatchEvents": "gallery=galleries/none&cursor=x", "CreateGallery": "galleryId=none"}
    bodies = {
        "CreateGallery": {"fuser": "none"},
        "MergeSubjects": {"duplicate": "b"},
        "MarkDifferent": {"other": "b"},
    }

    def gets_in(rpc, key):
        method, path = routes[rpc]
        if not rpc.startswith("Streaming"):
            return http(
                server, method, path, key, params=queries.get(rpc), json=bodies.get(rpc)
            ).status_code not in (401, 403)
        verb = path.partition(":")[2]
        config = {"gallery": "galleries/none"} | ({} if verb == "identify" else {"subject": "a"})
        return stream(server, verb, {"config": {verb: config}}, key=key)[0]["error"]["code"] not in (401, 403)

    assert set(routes) == ADMIN, "give the new route a role here"
    return lambda key: {rpc for rpc in routes if gets_in(rpc, key)}


@pytest.fixture(params=["grpc_walk", "http_walk"])
def walk(request):
    return request.getfixturevalue(request.param)


def aim(message, at_subject):
    values = {"gallery": "galleries/none", "parent": "galleries/none", "gallery_id": "none"}
    values |= {
        "name": "galleries/none" + "/subjects/a" * at_subject,
        "subject": "a",
        "duplicate": "b",
        "other": "b",
    }
    values |= {"fuser": "none", "cursor": "x"}  # so that nothing is created, and no feed stays open
    for field in message.DESCRIPTOR.fields:
        if field.message_type and field.name in (
            "config",
            "identify",
            "verify",
            "enroll",
            "gallery",
            "subject",
            "filter",
        ):
            aim(getattr(message, field.name), at_subject)
        elif field.name in values:
            setattr(message, field.name, values[field.name])


@pytest.mark.parametrize(
    ("role", "allowed"), [("sensor", SENSOR), ("integrator", INTEGRATOR), ("admin", ADMIN)]
)
def test_every_rpc_against_every_role(server, walk, role, allowed):
    assert walk(new_key(server, role)) == walk(new_key(server, role, "other", "none")) == allowed
    assert walk(new_key(server, role, "other")) == allowed & NAMING_NO_GALLERY


def test_every_rpc_needs_a_key(walk):
    assert walk("") == walk("bmx_guess") == set()


def test_a_key_sees_and_labels_only_its_galleries(server, client, gallery):
    client.enroll("a", drawn(1), gallery=gallery)
    token = client.identify(drawn(1, 1), gallery=gallery, want_feedback_token=True).feedback_token
    with client_as(server, "integrator", "default") as outsider, client_as(server, "admin", gallery) as owner:
        assert [each.name for each in outsider.list_galleries(page_size=1)] == ["galleries/default"]
        with refused("PERMISSION_DENIED", "GALLERY_NOT_ALLOWED"):
            outsider.feedback(token, "a")
        with refused("PERMISSION_DENIED", "GALLERY_NOT_ALLOWED"):
            owner.get_gallery()
        assert owner.feedback(token, "a").genuine_trials == 1


def fields(message):
    return {field.name for field, _ in message.ListFields()} - {"id", "time", "source", "track", "gallery"}


def test_a_sensor_gets_outcomes_and_hints_and_nothing_to_climb(server, client, gallery):
    client.enroll("a", drawn(1), gallery=gallery)
    asking = {"gallery": gallery, "explain": True, "want_feedback_token": True}

    def replies(caller, person):
        probe = drawn(person, 1)
        return [
            caller.identify(probe, **asking),
            caller.verify("a", probe, **asking),
            *caller.stream_identify([probe], **asking),
            *caller.stream_verify("a", [probe], **asking),
        ]

    hidden = {"score", "threshold", "candidates", "calibration", "feedback_token", "traits"}
    assert hidden <= set().union(*map(fields, replies(client, 2)))
    with client_as(server, "sensor") as sensor:
        for person, expected in ((1, "MATCH a"), (2, "NO_MATCH")):
            seen = replies(sensor, person)
            assert [outcome(each) for each in seen if isinstance(each, Decision)] == [expected] * 4
            assert set().union(*map(fields, seen)) <= {
                "outcome",
                "subject",
                "liveness",
                "trait_liveness",
                "captures",
                "call_id",
            }
            assert seen[0].captures[0].quality > 0


def test_a_sensor_learns_nothing_from_a_reason_or_from_each_face(server, client, gallery, models):
    client.enroll("a", face(0), voice(0), gallery=gallery)
    assert outcome(client.verify("a", voice(0, 1), gallery=gallery)) == "NO_MATCH VOICE_ALONE"
    with client_as(server, "sensor") as sensor:
        near, far = (sensor.verify("a", voice(person, 1), gallery=gallery) for person in (0, 1))
        assert outcome(near) == "NO_MATCH" and fields(near) == fields(far) == {
            "outcome",
            "liveness",
            "trait_liveness",
            "captures",
            "call_id",
        }
        (each,) = sensor.identify_each(face(0, 1), gallery=gallery)
        assert fields(each) == {
            "outcome",
            "subject",
            "liveness",
            "trait_liveness",
            "captures",
            "box",
            "call_id",
        }
        assert outcome(sensor.identify(Capture(trait="face", file=b"x"))) == "UNUSABLE UNDECODABLE"


def test_a_sensor_may_tighten_the_rate_but_not_loosen_it(server, client, gallery):
    client.enroll("a", drawn(1), gallery=gallery)
    probe = drawn(1, 1)
    with client_as(server, "sensor") as sensor:
        assert sensor.verify("a", probe, gallery=gallery, false_match_rate=1e-5).subject == "a"
        for call in (
            lambda: sensor.identify(probe, gallery=gallery, false_positive_rate=2e-3),
            lambda: sensor.verify("a", probe, gallery=gallery, false_match_rate=2e-4),
            lambda: list(sensor.stream_identify([probe], gallery=gallery, false_positive_rate=2e-3)),
            lambda: list(sensor.stream_verify("a", [probe], gallery=gallery, false_match_rate=2e-4)),
        ):
            with refused("PERMISSION_DENIED", "RATE_NOT_ALLOWED"):
                call()


def test_revoking_a_key_ends_its_open_streams_and_frees_its_name(server, client, gallery):
    frames = queue.Queue()
    frames.put(drawn(1))
    with client_as(server, "integrator", name="kiosk") as kiosk:
        events = kiosk.stream_enroll("a", iter(frames.get, None), gallery=gallery)
        assert isinstance(next(events), Interim)
        cli(server.data_dir, "keys", "revoke", "kiosk")
        with refused("UNAUTHENTICATED", "KEY_INVALID"):
            next(events)
        frames.put(None)
        assert new_key(server, "sensor", name="kiosk").startswith("bmx_")
        with refused("UNAUTHENTICATED", "KEY_INVALID"):
            kiosk.identify(drawn(1))
    assert client.get_gallery(gallery).subject_count == 0


@pytest.mark.parametrize("place", ["server", "replicas"])
def test_the_audit_log_says_who_did_what_and_forgets_the_erased(request, place):
    server = request.getfixturevalue(place)
    server = server[0] if place == "replicas" else server

    def log(*filters):
        printed = cli(server.data_dir, "audit", "--json", *filters)
        return [json.loads(line) for line in printed.out.splitlines()]

    with client_as(server, "admin", name="desk") as desk, client_as(server, "sensor", name="gate") as gate:
        desk.create_gallery("audited")
        desk.enroll("山田", drawn(1), gallery="audited")
        list(gate.stream_identify([drawn(1, 1)], gallery="audited"))
        gate.verify("山田", drawn(2), gallery="audited")
        with refused("PERMISSION_DENIED", "ROLE_TOO_LOW"):
            gate.get_gallery()
        eventually(lambda: len(log("--actor", "gate")) == 3)
        assert len(log("--gallery", "audited", "--subject", "山田")) == 3
        desk.delete_subject("山田", gallery="audited")
    events = log("--gallery", "audited")
    assert [(each["actor"], each["action"], each["outcome"]) for each in events] == [
        ("desk", "CreateGallery", "OK"),
        ("desk", "Enroll", "ENROLLED"),
        ("gate", "StreamingIdentify", "MATCH"),
        ("gate", "Verify", "NO_MATCH"),
        ("desk", "DeleteSubject", "OK"),
    ]
    (number,) = {each["subject_number"] for each in events[1:]}
    assert number and {(each["subject"], each["peer"]) for each in events} == {(None, "127.0.0.1")}
    assert f"#{number} (erased)" in cli(server.data_dir, "audit").out
    assert log("--actor", "gate")[-1]["outcome"] == "ROLE_TOO_LOW" and log(
        "--action", "CreateKey gate as sensor"
    )
