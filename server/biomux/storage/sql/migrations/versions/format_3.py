"""Stored format 3: subjects' own expiry and plain ids, and decisions in the audit log."""

import sqlalchemy as sa
from alembic import op

from biomux.names import plain

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.execute("DROP TABLE IF EXISTS subjects_fresh")  # a rewrite that was under way starts again
    for name, kind in (("expire_time", sa.Double()), ("plain_name", sa.Text())):
        op.add_column("subjects", sa.Column(name, kind))
        op.create_index(f"subjects_by_{name}", "subjects", ["gallery", name])
    connection = op.get_bind()
    if connection.dialect.name == "postgresql":  # the planner's samples would outlive an erasure
        op.execute("ALTER TABLE subjects ALTER plain_name SET STATISTICS 0")
    names = connection.execute(sa.text("SELECT number, name FROM subjects"))
    if unusual := [
        {"number": number, "plain": plain(name)}
        for number, name in names
        if isinstance(name, str) and plain(name) != name
    ]:
        connection.execute(sa.text("UPDATE subjects SET plain_name = :plain WHERE number = :number"), unusual)
    op.add_column("audit", sa.Column("decision", sa.Text))
    for name in ("source", "track", "reason_code", "reason", "galleries"):
        op.add_column("audit", sa.Column(name, sa.Text, nullable=False, server_default=""))
    op.create_index("ix_audit_subject", "audit", ["subject"])
