"""`biomux serve`."""

from dataclasses import asdict

import click

from biomux.cli.common import Run, command


@command()
@click.option("--host", help="Default: 127.0.0.1. Any other address needs TLS.")
@click.option("--port", type=int, help="Default: 50051. 0 picks a free one.")
@click.option("--metrics-port", type=int, help="Default: 9464. 0 picks a free one.")
@click.option("--console-port", type=int, help="Default: 8750, or a free one if that is taken.")
@click.option("--workers", type=int, help="Processes. Default: one for every two cores.")
@click.option("--tls-cert", metavar="FILE")
@click.option("--tls-key", metavar="FILE")
@click.option("--triton", metavar="HOST:PORT", help="Run the models there.")
@click.option("--redis-url", metavar="URL", help="Cache templates there.")
def serve(run: Run) -> None:
    """Runs the server."""
    from biomux import serving

    def on_ready(listening: serving.Listening) -> None:
        lines = [
            f"{trait}: {f'DISABLED. {fault}' if fault else 'ready'}"
            for trait, fault in listening.traits.items()
        ]
        lines += [
            f"API key: {listening.key_file}",
            f"Metrics: {listening.metrics}",
            f"Console: {listening.console or 'off'}",
            f"Listening on {listening.address}",
        ]
        run.say(asdict(listening), "\n".join(lines))

    serving.serve(run.settings, on_ready)
