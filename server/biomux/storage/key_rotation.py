"""Moves the stored templates from one encryption key to another, while servers run."""

from collections.abc import Iterator

import sqlalchemy as sa

from biomux.storage.sql.galleries import advance, locked_gallery
from biomux.storage.sql.schema import subjects
from biomux.storage.sql.shared_key import KEY_ID, agree_on_key
from biomux.storage.sql.table_rewrite import owe_rewrite
from biomux.storage.store import Store

PAGE = 200

_REWRITE = subjects.update().where(subjects.c.number == sa.bindparam("subject"))


def key_usage(store: Store) -> dict[bytes, int]:
    """How many subjects each key has sealed. The sealing key comes first."""
    with store.database.reading() as connection:
        used = connection.execute(sa.select(KEY_ID, sa.func.count().label("subjects")).group_by("key_id"))
        return dict.fromkeys(store.vault.key_ids(), 0) | {row.key_id or b"": row.subjects for row in used}


def reseal(store: Store) -> Iterator[int]:
    """Seals every readable subject with the first key, a page a transaction. Yields the size of each page."""
    agree_on_key(store.database, store.vault)
    stale = KEY_ID.not_in(store.vault.key_ids()[:1])
    for name in [gallery.name for gallery in store.galleries.page()]:
        after = ""
        while True:
            with store.database.writing() as connection:
                gallery = locked_gallery(connection, name, even_unreadable=True)
                query = (
                    sa.select(subjects).filter_by(gallery=gallery.uid).where(subjects.c.name > after, stale)
                )
                rows = connection.execute(query.order_by(subjects.c.name).limit(PAGE)).all()
                if not rows:
                    break
                readable = [each for each in map(store.subjects.opened, rows) if not each.unreadable]
                # A new revision makes every copy under the old key a miss.
                changes = [
                    {
                        "subject": each.number,
                        "revision": revision,
                        "templates": store.subjects.columns(connection, gallery, each)["templates"],
                    }
                    for revision, each in enumerate(readable, gallery.revision + 1)
                ]
                if changes:
                    connection.execute(_REWRITE, changes)
                    advance(connection, gallery, len(changes))
                    owe_rewrite(connection)
            after = rows[-1].name
            yield len(changes)
    store.database.empty_journal()


def retire(store: Store) -> list[bytes]:
    """Takes the old keys that no subject needs out of the file, and returns their ids."""
    unused = [key_id for key_id, count in list(key_usage(store).items())[1:] if not count]
    if unused:
        store.vault.drop_keys(unused)
    return unused
