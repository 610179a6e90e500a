"""A command that is pointed at the wrong place, or at two, says so."""

import signal

import psycopg
import pytest

from biomux.serving.subprocess_server import running_server
from tests.admin_cli import cli, error_of

COMMANDS = ["keys list", "keys create a --role admin", "audit", "check", "purge", "template-keys rotate"]


@pytest.mark.parametrize("command", COMMANDS)
def test_no_database_command_makes_an_empty_database(tmp_path, postgres_url, command):
    assert error_of(tmp_path / "typo", *command.split()) == "NO_DATABASE"
    assert error_of(tmp_path / "typo", *command.split(), BIOMUX_DATABASE_URL=postgres_url) == "NO_DATABASE"
    with psycopg.connect(postgres_url.replace("+psycopg", "")) as sql:
        assert not sql.execute("SELECT * FROM pg_tables WHERE schemaname = 'public'").fetchall()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["list --gallery a --gallery=b", "audit --days 1 --days 2"])
def test_an_option_that_takes_one_value_refuses_two(tmp_path, command):
    printed = cli(tmp_path, *command.split())
    assert printed.status == 2 and "takes one value, but is given 2 times" in printed.err


def test_the_cli_finds_the_server_that_still_runs(tmp_path):
    with running_server(tmp_path, plugins="fusion"):
        for end in (signal.SIGTERM, signal.SIGKILL):
            with running_server(tmp_path, plugins="fusion") as second:
                second.process.send_signal(end)
                second.process.wait()
            assert cli(tmp_path, "list").status == 0
