"""Runs a site until it is told to stop."""

import asyncio
import signal
import sys

from prometheus_client import start_http_server

from biomux_client.sensor import metrics
from biomux_client.sensor.events import Event
from biomux_client.sensor.mqtt import Broker
from biomux_client.sensor.output import Output
from biomux_client.sensor.site import Site
from biomux_client.sensor.site_file import SiteError
from biomux_client.sensor.watch import Watch
from biomux_client.sensor.webhooks import Poster


async def run(site: Site) -> None:
    if site.metrics_port:
        try:
            start_http_server(site.metrics_port, site.metrics_host, metrics.REGISTRY)
        except OSError as error:
            raise SiteError(
                f"Metrics can't be served on {site.metrics_host}:{site.metrics_port}: {error.strerror}."
            ) from None
    receivers: list[Broker | Poster] = [Poster(webhook) for webhook in site.webhooks]
    receivers += [Broker(site, site.mqtt)] if site.mqtt else []
    output = Output(sys.stdout)

    def tell(event: Event) -> None:
        for receiver in receivers:
            receiver.tell(event)
        output.tell(event)

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    parts: list[Broker | Poster | Watch] = [*receivers, *(Watch(site, name, tell) for name in site.sources)]
    async with asyncio.TaskGroup() as tasks:
        running = [tasks.create_task(part.run()) for part in parts]
        await stop.wait()
        for task in running:
            task.cancel()
