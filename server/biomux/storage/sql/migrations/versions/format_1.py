"""Stored format 1."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _required(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _link(column: str, target: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [target], ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "galleries",
        *_required(uid=sa.Text, name=sa.Text, policy=sa.Text, curves=sa.Text),
        *_required(revision=sa.BigInteger, subject_count=sa.BigInteger, create_time=sa.Double),
        sa.PrimaryKeyConstraint("uid"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "subjects",
        sa.Column("number", _SERIAL, primary_key=True),
        *_required(gallery=sa.Text, name=sa.Text, revision=sa.BigInteger, create_time=sa.Double),
        *_required(enrol_time=sa.Double, templates=sa.LargeBinary),
        sa.Index("subjects_by_enrol_time", "gallery", "enrol_time"),
        _link("gallery", "galleries.uid"),
        sa.Index("subjects_by_name", "gallery", "name", unique=True),
        sa.Index("subjects_by_revision", "gallery", "revision"),
        sqlite_autoincrement=True,
    )
    if op.get_bind().dialect.name == "postgresql":  # the planner's samples would outlive an erasure
        op.execute("ALTER TABLE subjects ALTER name SET STATISTICS 0, ALTER templates SET STATISTICS 0")
    op.create_table(
        "deletions",
        *_required(gallery=sa.Text, revision=sa.BigInteger, subject=sa.BigInteger),
        sa.PrimaryKeyConstraint("gallery", "revision"),
        _link("gallery", "galleries.uid"),
    )
    op.create_table(
        "requests",
        *_required(gallery=sa.Text, digest=sa.Text, time=sa.Double),
        sa.PrimaryKeyConstraint("gallery", "digest"),
        _link("gallery", "galleries.uid"),
        sa.Column("subject", sa.BigInteger, sa.ForeignKey("subjects.number", ondelete="SET NULL")),
        *(sa.Index(f"ix_requests_{column}", column) for column in ("subject", "time")),
    )
    op.create_table(
        "trials",
        sa.Column("number", _SERIAL, primary_key=True),
        *_required(gallery=sa.Text, decision=sa.Text, subject=sa.BigInteger),
        sa.Column("person", sa.BigInteger),
        *_required(trait=sa.Text, score=sa.Double, time=sa.Double),
        _link("gallery", "galleries.uid"),
        _link("subject", "subjects.number"),
        _link("person", "subjects.number"),
        *(sa.Index(f"ix_trials_{column}", column) for column in ("decision", "subject", "person")),
        sa.Index("trials_by_time", "gallery", "time"),
    )
    op.create_table(
        "api_keys",
        *_required(digest=sa.Text, role=sa.Text, galleries=sa.Text, create_time=sa.Double),
        sa.Column("name", sa.Text, unique=True),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table("sealing_key", *_required(one=sa.Integer, key_id=sa.Text), sa.PrimaryKeyConstraint("one"))
    op.create_table(
        "failures",
        *_required(subject=sa.BigInteger, in_a_row=sa.Integer, time=sa.Double),
        sa.PrimaryKeyConstraint("subject"),
        _link("subject", "subjects.number"),
    )
    op.create_table(
        "audit",
        sa.Column("number", _SERIAL, primary_key=True),
        *_required(time=sa.Double, actor=sa.Text, action=sa.Text, outcome=sa.Text),
        *_required(gallery=sa.Text, peer=sa.Text, repeats=sa.Integer),
        sa.Column("subject", sa.BigInteger),
        sa.Index("ix_audit_time", "time"),
    )
