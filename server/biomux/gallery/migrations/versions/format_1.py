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
        *_required(templates=sa.LargeBinary),
        _link("gallery", "galleries.uid"),
        sa.Index("subjects_by_name", "gallery", "name", unique=True),
        sa.Index("subjects_by_revision", "gallery", "revision"),
        sqlite_autoincrement=True,
    )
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
        sa.Index("ix_requests_time", "time"),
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
        *_required(name=sa.Text, digest=sa.Text, create_time=sa.Double),
        sa.PrimaryKeyConstraint("name"),
        sa.UniqueConstraint("digest"),
    )
