"""Stored format 2: galleries' marks, the erasures still owed, and calls' ids in the audit log."""

import time

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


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
    erasures = op.create_table(
        "erasures",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("covered", sa.Boolean, nullable=False),
    )
    if op.get_bind().scalar(
        sa.text("SELECT count(*) FROM galleries")
    ):  # earlier erasures may have left bytes
        op.bulk_insert(erasures, [{"time": time.time(), "covered": False}])
