"""The ids of galleries and subjects, and the API's resource names."""

import re
import unicodedata

from biomux.errors import InvalidRequest, require

DEFAULT_GALLERY = "default"
GALLERY_ID = "[a-z0-9_-]{1,63}"
MAX_SUBJECT_CHARACTERS = 256
MAX_SOURCE_CHARACTERS = 128

_JOINERS = "\u200c\u200d"  # they change words in Persian and Indic scripts
_OTHER_MEANINGS = ("<super>", "<sub>", "<fraction>", "<circle>")
# Capitals drop the Greek accent, and Turkish capitals keep the dot.
_LOST_IN_CAPITALS = re.compile("(?<=[\u03b1-\u03c9\u0308])\u0301|(?<=i)\u0307")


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


def plain(text: str) -> str:
    """Without invisible characters, special spaces, ligatures and wide letters. Ids with one plain form are one."""
    if text.isascii():
        return text
    letters = (
        letter
        if unicodedata.decomposition(letter).startswith(_OTHER_MEANINGS)
        else unicodedata.normalize("NFKD", letter)
        for letter in text
        if unicodedata.category(letter) != "Cf" or letter in _JOINERS
    )
    return unicodedata.normalize("NFC", "".join(letters))


def folded(text: str) -> str:
    """The plain form, without letter case in any script."""
    if text.isascii():
        return text.lower()
    lower = unicodedata.normalize("NFD", plain(text).casefold()).replace("\u0131", "i")
    return unicodedata.normalize("NFC", _LOST_IN_CAPITALS.sub("", lower))


def source_name(text: str) -> str:
    require(
        len(text) <= MAX_SOURCE_CHARACTERS and text.isprintable(),
        f"a source's name is up to {MAX_SOURCE_CHARACTERS} characters of text",
    )
    return unicodedata.normalize("NFC", text).strip()


def gallery_id(text: str) -> str:
    require(
        bool(re.fullmatch(GALLERY_ID, text)),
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
