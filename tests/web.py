"""Calls the HTTP API."""

import asyncio
import json

import aiohttp
import requests


def http(server, method, path, key=None, headers=None, **options):
    headers = {"Authorization": f"Bearer {server.key if key is None else key}"} | (headers or {})
    with requests.Session() as web:
        web.trust_env = False
        return web.request(method, server.console + path, headers=headers, timeout=120, **options)


def failure(reply):
    """The status and the reason."""
    error = reply.json()["error"]
    assert error["code"] == reply.status_code
    return reply.status_code, error["details"][0]["reason"]


def upload(**captures):
    return [(name, ("capture.png", capture.file)) for name, capture in captures.items()]


def stream(server, verb, *messages, key=None, abandon=False, **options):
    """The replies of a WebSocket, to the end or, with `abandon`, to the first."""

    async def talk():
        async with (
            aiohttp.ClientSession() as web,
            web.ws_connect(f"{server.console}v1/streams:{verb}", **options) as link,
        ):
            if "headers" not in options:
                await link.send_str(f"Bearer {server.key if key is None else key}")
            for message in messages:
                await link.send_str(message and json.dumps(message))
            return [await link.receive_json()] if abandon else [reply.json() async for reply in link]

    return asyncio.run(talk())
