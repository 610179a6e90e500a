"""The commands, gathered."""

import click

from biomux.cli import (
    demo,
    duplicates,
    galleries,
    importing,
    keys,
    measuring,
    operating,
    recognising,
    safekeeping,
    sensors,
    subjects,
    training,
)
from biomux.cli.common import Commands

main = click.version_option(package_name="biomux")(
    Commands(
        "biomux",
        [
            operating.serve,
            subjects.enroll,
            recognising.identify,
            recognising.verify,
            sensors.stream,
            importing.import_captures,
            subjects.list_subjects,
            subjects.delete,
            subjects.unlock,
            subjects.records,
            duplicates.dedupe,
            duplicates.merge,
            safekeeping.export,
            safekeeping.restore,
            safekeeping.template_keys,
            safekeeping.purge,
            safekeeping.audit,
            galleries.galleries,
            keys.keys,
            measuring.evaluate,
            measuring.calibrate,
            measuring.inspect,
            training.train,
            training.recipes,
            operating.plugins,
            operating.models,
            operating.triton,
            demo.demo,
        ],
        help="Tells who a person is from what sensors send, and how often that answer is wrong.",
    )
)
