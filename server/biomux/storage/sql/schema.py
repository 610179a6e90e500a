"""The tables. A change here needs a migration, even to a spelling; a test compares the two."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    true,
)

metadata = MetaData()
Serial = BigInteger().with_variant(Integer, "sqlite")


def is_after(revision: ColumnElement[int], cursor: int) -> ColumnElement[bool]:
    """From the start, even a revision that is damaged counts."""
    return revision > cursor if cursor else true()


def _gallery(*, primary_key: bool = False) -> Column[str]:
    link = ForeignKey("galleries.uid", ondelete="CASCADE")
    return Column("gallery", Text, link, nullable=False, primary_key=primary_key)


galleries = Table(
    "galleries",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("policy", Text, nullable=False),
    Column("curves", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("subject_count", BigInteger, nullable=False),
    Column("create_time", Double, nullable=False),
    Column("mark", Text, nullable=False, server_default=""),
    Column("copied_revision", BigInteger, nullable=False, server_default="0"),  # see table_rewrite.py
)

# Each mark that a gallery has had, and the revision and time of the write that replaced it.
past_marks = Table(
    "past_marks",
    metadata,
    _gallery(primary_key=True),
    Column("mark", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("time", Double, nullable=False, index=True),
)

# On SQLite, a rewrite of this table leaves its indexes' names with a suffix.
subjects = Table(
    "subjects",
    metadata,
    Column("number", Serial, primary_key=True),
    _gallery(),
    Column("name", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("create_time", Double, nullable=False),
    Column("enrol_time", Double, nullable=False, key="enroll_time"),
    Column("templates", LargeBinary, nullable=False),  # with the attributes
    Column("expire_time", Double),
    Column("plain_name", Text),  # only if the name is not plain itself
    Index("subjects_by_expire_time", "gallery", "expire_time"),
    Index("subjects_by_plain_name", "gallery", "plain_name"),
    Index("subjects_by_enrol_time", "gallery", "enroll_time"),
    Index("subjects_by_name", "gallery", "name", unique=True),
    Index("subjects_by_revision", "gallery", "revision"),
    sqlite_autoincrement=True,
)

# Tells other replicas which numbers to drop.
deletions = Table(
    "deletions",
    metadata,
    _gallery(primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    Column("subject", BigInteger, nullable=False),
)

# The erasures whose bytes may still be in the database's files, and whether the rewrite under way covers them.
erasures = Table(
    "erasures",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("time", Double, nullable=False),
    Column("covered", Boolean, nullable=False),
)

# The writes already applied, by a digest of their request ids.
requests = Table(
    "requests",
    metadata,
    _gallery(primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("subject", BigInteger, ForeignKey("subjects.number", ondelete="SET NULL"), index=True),
    Column("time", Double, nullable=False, index=True),
)

trials = Table(
    "trials",
    metadata,
    Column("number", Serial, primary_key=True),
    _gallery(),
    Column("decision", Text, nullable=False, index=True),
    Column(
        "subject", BigInteger, ForeignKey("subjects.number", ondelete="CASCADE"), nullable=False, index=True
    ),
    Column("person", BigInteger, ForeignKey("subjects.number", ondelete="CASCADE"), index=True),
    Column("trait", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("time", Double, nullable=False),
    Index("trials_by_time", "gallery", "time"),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("name", Text, unique=True),  # NULL once revoked
    Column("role", Text, nullable=False),
    Column("galleries", Text, nullable=False),
    Column("create_time", Double, nullable=False),
)

# One row: the id of the key that seals templates, so that a replica with another key file can't join.
sealing_key = Table(
    "sealing_key",
    metadata,
    Column("one", Integer, primary_key=True),
    Column("key_id", Text, nullable=False),
)

# Each subject's failed verifications since their last success.
failures = Table(
    "failures",
    metadata,
    Column("subject", BigInteger, ForeignKey("subjects.number", ondelete="CASCADE"), primary_key=True),
    Column("in_a_row", Integer, nullable=False),
    Column("time", Double, nullable=False),
)

# Pairs of subjects who may be one person, the earlier first: waiting for a reviewer, or found to be different.
reviews = Table(
    "reviews",
    metadata,
    Column("number", Serial, primary_key=True),
    _gallery(),
    Column("subject", BigInteger, ForeignKey("subjects.number", ondelete="CASCADE"), nullable=False),
    Column(
        "other", BigInteger, ForeignKey("subjects.number", ondelete="CASCADE"), nullable=False, index=True
    ),
    Column("evidence", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("different", Boolean, nullable=False),
    Index("reviews_by_pair", "subject", "other", unique=True),
    Index("reviews_by_state", "gallery", "different", "number"),
)

# A subject appears by number alone, which means nothing once they are erased.
audit = Table(
    "audit",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("time", Double, nullable=False, index=True),
    *(Column(name, Text, nullable=False) for name in ("actor", "action", "outcome", "gallery", "peer")),
    Column("subject", BigInteger, index=True),
    Column("repeats", Integer, nullable=False),
    Column("calls", Text, nullable=False, server_default=""),  # their ids, with spaces between
    Column("decision", Text),  # its id, in a row that is an event
    *(
        Column(name, Text, nullable=False, server_default="")
        for name in ("source", "track", "reason_code", "reason", "galleries")
    ),
)
