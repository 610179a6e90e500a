"""`biomux purge`."""

from biomux.cli.common import Run, command
from biomux.cli.database.audited_store import audited_store


@command()
def purge(run: Run) -> None:
    """Writes the whole database anew, at once. Calls wait meanwhile. Erasure does not need this."""
    with audited_store(run) as (store, note):
        store.database.purge()
        note("Purge")
    run.say({"purged": True}, "Purged.")
