"""The ids of galleries and subjects, and the API's resource names."""

import re
import unicodedata

from biomux.errors import InvalidRequest, require

DEFAULT_GALLERY = "default"
MAX_SUBJECT_CHARACTERS = 256
MAX_SOURCE_CHARACTERS = 128


def subject_id(text: str) -> str:
    """In Unicode's composed form, so that a name typed on one system finds a folder's name from another."""
    name = unicodedata.normalize("NFC", text)
    require(
        0 < len(name) <= MAX_SUBJECT_CHARACTERS,
        f"a subject's id has 1 to {MAX_SUBJECT_CHARACTERS} characters",
    )
    require(name == name.strip(), f"the subject id {name!r} has a space at one end")
    hidden = any(unicodedata.category(letter) in ("Cc", "Zl", "Zp") for letter in name)
    require(not hidden, f"the subject id {name!r} has a control character")
    return name


def source_name(text: str) -> str:
    require(
        len(text) <= MAX_SOURCE_CHARACTERS and text.isprintable(),
        f"a source's name is up to {MAX_SOURCE_CHARACTERS} characters of text",
    )
    return unicodedata.normalize("NFC", text).strip()


def gallery_id(text: str) -> str:
    require(
        bool(re.fullmatch(r"[a-z0-9_-]{1,63}", text)),
        f"{text[:80]!r} is no gallery id, which has 1 to 63 lower-case letters, digits, '-' or '_'",
    )
    return text


def parse_gallery(name: str, default: str = DEFAULT_GALLERY) -> str:
    if not name and default:
        return default
    if not name.startswith("galleries/"):
        raise InvalidRequest("BAD_NAME", f'A gallery\'s name is "galleries/ID", not {name!r}.')
    return gallery_id(name.removeprefix("galleries/"))


def parse_subject(name: str) -> tuple[str, str]:
    gallery, found, subject = name.partition("/subjects/")
    if not found:
        raise InvalidRequest(
            "BAD_NAME", f'A subject\'s name is "galleries/GALLERY/subjects/ID", not {name!r}.'
        )
    return parse_gallery(gallery, default=""), subject_id(subject)
