"""Replicas in network namespaces of their own, joined to the back ends through a router that can drop packets.

    replica --- router --- this process and the back ends

No namespace has a name, so each goes with its last process or handle, however the benchmark ends. Addresses are in
127.0.0.0/8 and routed over the veth pairs, so servers and clients need no TLS and no other settings.
"""

import ctypes
import os
import shutil
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.fleet.rig import Home

UNSHARE = ("unshare", "--net")
"""Before the command that makes a `Network`."""
BACK_ENDS, ROUTER = "127.0.0.1", "127.1.0.254"
_CLONE_NEWNET = 0x40000000
_OWN = "/proc/thread-self/ns/net"
_PROBE_SECONDS = 1.0


def obstacle() -> str:
    """Why this machine can't make the network, or nothing."""
    if not shutil.which("unshare") or not shutil.which("ip"):
        return "It needs unshare and ip, of util-linux and iproute2."
    steps = "link add name near type veth peer name far\nrule add ipproto tcp dport 1 blackhole\n"
    trial = subprocess.run([*UNSHARE, "ip", "-batch", "-"], input=steps, capture_output=True, text=True)
    if trial.returncode:
        return (
            f"It needs CAP_SYS_ADMIN and CAP_NET_ADMIN, veth pairs and routing rules. {trial.stderr.strip()}"
        )
    return ""


class Namespace:
    def __init__(self, stack: ExitStack, *, new: bool = True) -> None:
        with _coming_back():
            if new:
                _call("unshare", _CLONE_NEWNET)
            handle = os.open(_OWN, os.O_RDONLY)
        stack.callback(os.close, handle)
        self._handle, self.path = handle, f"/proc/{os.getpid()}/fd/{handle}"

    @contextmanager
    def entered(self) -> Iterator[None]:
        """By this thread alone. What it starts meanwhile stays there."""
        with _coming_back():
            _call("setns", self._handle, _CLONE_NEWNET)
            yield

    def ip(self, *commands: str) -> None:
        with self.entered():
            subprocess.run(["ip", "-batch", "-"], input="\n".join(commands) + "\n", text=True, check=True)

    def enable(self, setting: str) -> None:
        with self.entered():
            Path("/proc/sys/net/ipv4", setting).write_text("1")


class Network:
    def __init__(self, stack: ExitStack, replicas: int) -> None:
        if subprocess.check_output(["ip", "-oneline", "address"]):
            raise RuntimeError(f"This network is in use. Run under `{' '.join(UNSHARE)}`.")
        self._router = Namespace(stack)
        for setting in ("ip_forward", "conf/all/route_localnet"):
            self._router.enable(setting)
        self._join(Namespace(stack, new=False), BACK_ENDS, "core")
        self.homes = []
        for number in range(1, replicas + 1):
            self._join(space := Namespace(stack), host := f"127.1.0.{number}", f"replica{number}")
            self.homes.append(Home(host, space.entered))

    @contextmanager
    def cut(self, home: Home, ports: Sequence[int]) -> Iterator[None]:
        """Drops what passes between the replica and these ports of the back ends, both ways, and tells neither."""
        rules = [
            f"{way} ipproto tcp {end} {port} blackhole"
            for port in ports
            for way, end in ((f"from {home.host}", "dport"), (f"to {home.host}", "sport"))
        ]
        self._router.ip(*(f"rule add {rule}" for rule in rules))
        try:
            yield
        finally:
            self._router.ip(*(f"rule delete {rule}" for rule in rules))

    def _join(self, space: Namespace, host: str, link: str) -> None:
        self._router.ip(
            f"link add name {link} type veth peer name wire netns {space.path}",
            f"address add {ROUTER} peer {host} dev {link} scope global",
            f"link set {link} up",
        )
        space.enable("conf/all/route_localnet")
        space.ip(
            "link set lo up",
            "address delete 127.0.0.1/8 dev lo",
            f"address add {host} peer {ROUTER} dev wire scope global",
            "link set wire up",
            f"route add 127.0.0.0/8 via {ROUTER}",
        )


def is_blackholed(home: Home, port: int) -> bool:
    """Whether an attempt to connect is neither accepted nor refused."""
    with home.entered(), socket.socket() as probe:
        probe.settimeout(_PROBE_SECONDS)
        try:
            probe.connect((BACK_ENDS, port))
        except OSError as error:
            return isinstance(error, TimeoutError)
    return False


@contextmanager
def _coming_back() -> Iterator[None]:
    with Path(_OWN).open("rb") as own:
        try:
            yield
        finally:
            _call("setns", own.fileno(), _CLONE_NEWNET)


def _call(name: str, *arguments: int) -> None:
    """Python has these from 3.12."""
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
