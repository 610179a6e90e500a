"""What a server leaves in its data folder, so that a CLI which shares the folder needs no set-up."""

from pathlib import Path

from biomux.private_files import write_private
from biomux_client.connection import join_address

KEY_FILE = "local.key"
ADDRESS_FILE = "server.address"
CERTIFICATE_FILE = "server.crt"


def reachable_at(host: str, port: int) -> str:
    """The address, from this machine, of what listens there."""
    return join_address("localhost" if host in ("0.0.0.0", "::") else host, port)


def announce(data_dir: Path, address: str, certificate: Path | None) -> None:
    write_private(data_dir / ADDRESS_FILE, address + "\n")
    (data_dir / CERTIFICATE_FILE).unlink(missing_ok=True)
    if certificate:
        write_private(data_dir / CERTIFICATE_FILE, certificate.read_text())


def read_note(data_dir: Path, name: str) -> str | None:
    try:
        return (data_dir / name).read_text().strip()
    except FileNotFoundError:
        return None
