"""The commands, gathered."""

import click

from biomux.cli.client import (
    comparing,
    duplicates,
    events,
    galleries,
    importing,
    recognition,
    stream,
    subjects,
)
from biomux.cli.common import Commands
from biomux.cli.database import api_keys, audit, backup, check, export, purge, template_keys
from biomux.cli.local import demo, evaluation, models, serve, training

main = click.version_option(package_name="biomux")(
    Commands(
        "biomux",
        [
            serve.serve,
            subjects.enroll,
            recognition.identify,
            recognition.verify,
            comparing.compare,
            comparing.assess,
            stream.stream,
            importing.import_captures,
            subjects.list_subjects,
            subjects.update,
            subjects.templates,
            subjects.delete,
            subjects.unlock,
            subjects.records,
            duplicates.dedupe,
            duplicates.merge,
            duplicates.reviews,
            duplicates.different,
            export.export,
            export.restore,
            template_keys.template_keys,
            backup.backup,
            check.check,
            purge.purge,
            events.events,
            audit.audit,
            galleries.galleries,
            api_keys.keys,
            evaluation.evaluate,
            evaluation.calibrate,
            evaluation.inspect,
            training.train,
            training.recipes,
            models.plugins,
            models.models,
            models.triton,
            demo.demo,
        ],
        help="Tells who a person is from what sensors send, and how often that answer is wrong.",
    )
)
