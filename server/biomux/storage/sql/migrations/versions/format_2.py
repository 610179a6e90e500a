"""Stored format 2: galleries' marks, the erasures still owed, reviews, and calls' ids in the audit log."""

import time

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.add_column("galleries", sa.Column("mark", sa.Text, nullable=False, server_default=""))
    op.add_column(
        "galleries", sa.Column("copied_revision", sa.BigInteger, nullable=False, server_default="0")
    )
    op.add_column("audit", sa.Column("calls", sa.Text, nullable=False, server_default=""))
    op.create_table(
        "past_marks",
        sa.Column("gallery", sa.Text, sa.ForeignKey("galleries.uid", ondelete="CASCADE"), primary_key=True),
        sa.Column("mark", sa.Text, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("time", sa.Double, nullable=False, index=True),
    )
    op.create_table(
        "reviews",
        sa.Column("number", _SERIAL, primary_key=True),
        sa.Column("gallery", sa.Text, sa.ForeignKey("galleries.uid", ondelete="CASCADE"), nullable=False),
        *(
            sa.Column(
                name, sa.BigInteger, sa.ForeignKey("subjects.number", ondelete="CASCADE"), nullable=False
            )
            for name in ("subject", "other")
        ),
        sa.Column("evidence", sa.Text, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("different", sa.Boolean, nullable=False),
        sa.Index("ix_reviews_other", "other"),
        sa.Index("reviews_by_pair", "subject", "other", unique=True),
        sa.Index("reviews_by_state", "gallery", "different", "number"),
    )
    erasures = op.create_table(
        "erasures",
        sa.Column("number", _SERIAL, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("covered", sa.Boolean, nullable=False),
    )
    if op.get_bind().scalar(
        sa.text("SELECT count(*) FROM galleries")
    ):  # earlier erasures may have left bytes
        op.bulk_insert(erasures, [{"time": time.time(), "covered": False}])
