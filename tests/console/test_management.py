"""Running a site from the console, in Chromium: subjects, events, reviews, galleries and keys."""

import uuid

from playwright.sync_api import expect

from benchmarks import samples
from biomux_client import Client, captures
from tests.admin_cli import tried
from tests.console.desk import MARKUP
from tests.harness import drawn, eventually, saved


def quick_to_enroll(client, gallery):
    """A template record, which needs no extraction."""
    pixels = samples.components().extractor("fingerprint").synthesize(0, 0).grey
    client.enroll("source", captures.file("fingerprint", saved(pixels)), gallery=gallery)
    (record,) = client.export_records("source", "iso-19794-2", gallery=gallery)
    client.delete_subject("source", gallery=gallery)
    return record


def test_the_place_in_a_long_list_is_kept(desk, server, client, gallery):
    client.update_gallery(gallery, lock_after_failures=1, slow_after_failures=1)
    record, names = quick_to_enroll(client, gallery), [f"staff-{number:03}" for number in range(1, 181)]
    for name in names:
        client.enroll(name, drawn(1) if name == "staff-171" else record, gallery=gallery)
    client.verify("staff-171", drawn(2), gallery=gallery)
    desk.sign_in(server, gallery, "subjects")
    for shown in (50, 100, 150):
        expect(desk.rows).to_have_count(shown)
        desk.press("Show more")
    expect(desk.rows.locator("a")).to_have_text(names)

    desk.rows.nth(169).evaluate("row => row.scrollIntoView({block: 'center'})")
    place = desk.page.evaluate("scrollY")
    desk.press("Delete staff-170")
    desk.keys.press("Enter")  # on "Keep"
    expect(desk.dialog).to_have_count(0)
    desk.write("\n\t\n")
    expect(desk.news).to_contain_text(f"Deleted staff-170 from {gallery}.")
    expect(desk.rows.nth(169)).to_be_focused()
    expect(desk.rows.nth(169)).to_contain_text("Locked")
    desk.write("\t\t\n")
    expect(desk.news).to_contain_text("Unlocked staff-171.")
    expect(desk.rows.nth(169)).not_to_contain_text("Locked")
    assert desk.page.evaluate("scrollY") == place

    desk.write("\t\n")
    expect(desk.page.locator(".summary h2")).to_have_text("staff-171")
    desk.page.go_back()
    expect(desk.rows.nth(169)).to_be_focused()
    assert desk.page.evaluate("scrollY") == place
    expect(desk.rows).to_have_count(179)
    expect(desk.page.locator(".count")).to_have_text("179 subjects in all")
    assert tried(client.verify, "staff-171", drawn(1, 1), gallery=gallery) == "MATCH staff-171"


def test_a_subject_is_found_freed_edited_and_deleted(desk, server, client, gallery):
    client.update_gallery(gallery, slow_after_failures=1, first_wait_seconds=3600)
    attributes = {"name": "Zoë 山田", "floor": "2", "note": "two\nlines"}
    client.enroll(MARKUP, drawn(1, 0, "left"), drawn(2, 0, "right"), gallery=gallery, attributes=attributes)
    client.enroll("L" * 200, drawn(3), gallery=gallery)
    client.verify(MARKUP, drawn(4), gallery=gallery, source="side door")
    assert 3000 < client.get_subject(MARKUP, gallery=gallery).wait_seconds <= 3600
    desk.sign_in(server, gallery, "subjects")
    expect(desk.rows.first).to_contain_text("Must wait until")
    desk.check_looks("subjects")
    desk.type("Search", "0%</B")
    expect(desk.rows.locator("a")).to_have_text(["Zoë 山田"])
    desk.type("By", "Name")
    expect(desk.page.get_by_text("Nobody was found.")).to_be_visible()
    desk.type("Search", "zoë 山田\n")
    desk.follow("Zoë 山田")
    expect(desk.rows).to_contain_text(["No matchVerify at side door"])
    desk.check_looks("subject")
    desk.press("Unlock")
    expect(desk.news).to_contain_text("Unlocked")
    assert tried(client.verify, MARKUP, drawn(1, 1), gallery=gallery) == f"MATCH {MARKUP}"

    desk.press("Edit details")
    client.update_subject(MARKUP, gallery=gallery, attributes={"desk": "set meanwhile"})
    desk.press("Remove floor")
    desk.write(f"\nteam\t{MARKUP}")
    desk.field("Erase on").fill("2090-05-06T07:08")
    desk.check_looks("details")
    desk.type("Value of name", "Zoe\n")
    expect(desk.page.locator(".summary")).to_contain_text("Will be erased on May 6, 2090, 7:08")
    expect(desk.page.locator("dd")).to_have_text(["Zoe", "set meanwhile", "two lines", MARKUP])
    assert client.get_subject(MARKUP, gallery=gallery).attributes["note"] == "two\nlines"

    desk.press("Delete template: Iris, left")
    desk.press("Delete")
    expect(desk.page.locator(".brief strong")).to_have_text(["Iris, right"])
    desk.follow("Add captures")
    expect(desk.field("Subject")).to_have_value(MARKUP)
    desk.page.go_back()
    desk.press("Delete subject")
    desk.press("Delete")
    expect(desk.rows.locator("a")).to_have_text(["L" * 200])
    assert client.get_gallery(gallery).subject_count == 1


def test_events_are_listed_followed_paused_and_filtered(desk, server, client, gallery):
    client.enroll("1001", drawn(1), gallery=gallery, attributes={"name": MARKUP})

    def passes(person, door):
        client.identify(drawn(person, 1), gallery=gallery, source=door)

    passes(1, "first door")
    desk.sign_in(server, gallery, "events")
    expect(desk.rows).to_contain_text([f"Match{MARKUP}1001Identify at first door"])
    passes(2, "second door")
    expect(desk.rows).to_contain_text(["No matchUnknownIdentify at second door", "first door"])
    desk.tick("Show new events as they come")
    expect(desk.page.get_by_text("Paused")).to_be_visible()
    passes(1, "third door")
    desk.tick("Show new events as they come")
    expect(desk.rows.locator("> :last-child bdi")).to_have_text(["third door", "second door", "first door"])
    desk.unfold("Filter")
    desk.check_looks("events")

    desk.type("Outcome", "Match")
    desk.type("Source", "fourth door\n")
    expect(desk.page.get_by_text("No events yet.")).to_be_visible()
    for person, door in ((2, "fourth door"), (1, "fifth door"), (1, "fourth door")):
        passes(person, door)
    expect(desk.rows).to_contain_text(["1001Identify at fourth door"])
    expect(desk.rows).to_have_count(1)


def test_pairs_are_found_merged_and_told_apart(desk, server, client, gallery):
    for person in (1, 2):
        for take, name in enumerate(("first", "second")):
            client.enroll(f"{name}-{person}", drawn(person, take), gallery=gallery, attributes={"team": name})
    client.update_gallery(gallery, review_rate=0.001)
    desk.sign_in(server, gallery, "review")
    expect(desk.page.get_by_text("No pair is waiting.")).to_be_visible()
    desk.press("Search for duplicates")
    expect(desk.rows).to_have_count(2)
    expect(desk.page.get_by_text("Team: second")).to_have_count(2)
    desk.check_looks("review")

    desk.rows.filter(has_text="first-1").get_by_role("button", name="Same person").press("Enter")
    desk.tick("second-1")
    desk.check_looks("merge")
    desk.press("Merge")
    expect(desk.news).to_contain_text("Merged first-1 into second-1.")
    expect(desk.rows).to_have_count(1)
    desk.press("Different people")
    desk.press("They are different")
    expect(desk.page.get_by_text("No pair is waiting.")).to_be_focused()
    assert [each.id for each in client.list_subjects(gallery=gallery)] == ["first-2", "second-1", "second-2"]
    assert len(list(client.list_reviews(gallery=gallery, different=True))) == 1


def test_galleries_with_long_names_are_made_told_apart_and_deleted(desk, server, client):
    site = uuid.uuid4().hex[:20]
    north, south = f"headquarters-{site}-north", f"headquarters-{site}-south"
    client.create_gallery(north)
    key = client.create_api_key(north, "admin", galleries=[north, south]).secret
    desk.sign_in(server, at="galleries", key=key)
    desk.press("New gallery")
    desk.write(f"{north}\n")
    expect(desk.dialog.get_by_role("alert")).to_contain_text("already a gallery")
    desk.tick("Queue lookalikes for review")
    desk.type("Attributes that sensors may see", "name, floor")
    desk.unfold("More rules")
    desk.tick("Iris")
    desk.check_looks("new-gallery")
    desk.type("Id", f"{south}\n")
    expect(desk.rows.locator("strong")).to_have_text([north, south])
    made = client.get_gallery(south)
    assert (made.review_rate, made.skip_liveness, made.lock_after_failures) == (0.01, False, 10)
    assert (list(made.sensor_attributes), list(made.required_traits)) == (["name", "floor"], ["iris"])
    desk.check_looks("galleries")

    for name in ("a", "b"):
        client.enroll(name, drawn(ord(name)), gallery=south)
    desk.go_to("Subjects")
    desk.field("Gallery").press("ArrowDown")
    expect(desk.rows).to_have_count(2)
    needed = """node => {
        const context = Object.assign(new OffscreenCanvas(1, 1).getContext("2d"), {font: getComputedStyle(node).font});
        return context.measureText(node.value).width;
    }"""
    assert desk.field("Gallery").bounding_box()["width"] > desk.field("Gallery").evaluate(needed) > 200
    desk.press("Delete a")
    expect(desk.dialog).to_contain_text(f"erased from the gallery {south}.")
    desk.check_looks("delete")
    desk.keys.press("Escape")

    client.enroll("a", drawn(1), gallery=north, attributes={"name": "Namesake"})
    desk.follow("a")
    expect(desk.button("Delete subject")).to_be_visible()
    southerner = desk.page.url
    desk.go_to("Events")
    desk.field("Gallery").press("ArrowUp")
    desk.page.go_back()
    expect(desk.page.get_by_role("heading", level=2).first).to_have_text("a")
    expect(desk.field("Gallery")).to_have_value(south)

    desk.go_to("Galleries")
    desk.press(f"Settings of {south}")
    desk.type("Erase subjects after this many days", "30\n")
    expect(desk.field("Erase now those who are past it")).to_be_focused()
    assert client.get_gallery(south).expire_days == 0
    desk.write(" \n")
    expect(desk.rows.last).to_contain_text("ReviewsErases after 30 days")
    desk.press(f"Delete {south}")
    expect(desk.dialog).to_contain_text(f"Delete the gallery {south}?This erases 2 subjects")
    desk.write(f"{north}\n")
    expect(desk.dialog.get_by_role("alert")).to_have_text("That is not this gallery's id.")
    desk.type("Type the gallery's id to confirm", f"{south}\n")
    expect(desk.news).to_contain_text(f"Deleted the gallery {south}.")
    desk.go_to("Subjects")
    expect(desk.field("Gallery").locator("option")).to_have_text([north])
    desk.page.goto(southerner)
    expect(desk.news).to_contain_text(f"The gallery {south} was not found. You are now in {north}.")
    expect(desk.button("Delete subject")).to_have_count(0)
    client.delete_gallery(north, force=True)


def test_a_sensors_key_is_shown_once_opens_in_its_gallery_and_is_revoked(desk, server, client, gallery):
    client.enroll("one", drawn(1), gallery=gallery)
    desk.sign_in(server, gallery, "keys")
    for name in (f"spare/{gallery}", f"door/{gallery}"):
        desk.press("New key")
        desk.write(name)
        desk.tick(gallery)
        if name.startswith("door"):
            desk.check_looks("new-key")
        desk.press("Create")
        secret = desk.field("Secret").input_value()
        desk.keys.press("Enter")  # one too many
        desk.press("Done")
        expect(desk.rows.filter(has_text=name)).to_contain_text(f"Sensor{gallery}")
    assert secret not in desk.page.content()
    desk.press(f"Revoke spare/{gallery}")
    desk.press("Revoke")
    expect(desk.news).to_contain_text("Revoked")
    assert f"spare/{gallery}" not in [each.id for each in client.list_api_keys()]
    desk.check_looks("keys")

    desk.press("Sign out")
    desk.give_key(secret)
    expect(desk.field("Gallery")).to_have_value(gallery)
    desk.identify({"iris.png": drawn(1, 1)})
    expect(desk.verdict).to_contain_text("Matchone")
    expect(desk.page.locator("nav, .meter, details, .actions a")).to_have_count(0)

    client.revoke_api_key(name)
    with Client(server.address, secret) as door:
        eventually(lambda: tried(door.identify, drawn(1)) == "KEY_INVALID")
    desk.press("Identify")
    expect(desk.field("API key")).to_be_focused()
    desk.write("bmx_")
    expect(desk.page.get_by_text("The API key is unknown or revoked.")).to_be_visible()
    assert desk.page.evaluate("sessionStorage.length") == 0
    desk.check_looks("sign-in")
