"""Real servers on loopback, for tests and benchmarks. `.ci/install-tools` installs them."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import sysconfig
import time
import urllib.request
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
import redis
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample
from tritonclient.grpc import InferenceServerClient

TOOLS = Path(__file__).resolve().parent.parent / ".tools"
DEBIAN = TOOLS / "debian" / "usr"
TRITON = TOOLS / "triton" / "server" / "bin" / "tritonserver"
START_SECONDS = 120
NODE_TIMEOUT_MS = 3000
"""How long a cluster waits for a silent primary. Redis's default is 15 seconds."""


@dataclass(frozen=True)
class Service:
    process: "subprocess.Popen[bytes]"
    port: int
    stop_signal: int = signal.SIGTERM

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def stop(self) -> None:
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def kill(self) -> None:
        """With no warning, and its children with it, as when its machine fails."""
        self.process.send_signal(signal.SIGSTOP)  # so that it starts no more of them
        children = psutil.Process(self.process.pid).children(recursive=True)
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        self.process.kill()
        self.process.wait()


def tool(name: str) -> str | None:
    places = [
        DEBIAN / "bin",
        DEBIAN / "sbin",
        TOOLS / "conda" / "bin",
        TOOLS / "conda" / "sbin",
        os.environ["PATH"],
    ]
    return shutil.which(name, path=os.pathsep.join(map(str, places)))


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def metric_samples(page: str, name: str) -> list[Sample]:
    """From a server's metrics page, by its address."""
    with urllib.request.urlopen(page, timeout=30) as reply:
        families = text_string_to_metric_families(reply.read().decode())
        return [sample for family in families for sample in family.samples if sample.name == name]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def running(
    arguments: Sequence[object],
    port: int,
    log: Path,
    ready: Callable[[], object],
    environment: Mapping[str, str] | None = None,
    stop_signal: int = signal.SIGTERM,
) -> Iterator[Service]:
    with log.open("ab") as output:
        process = subprocess.Popen(
            list(map(str, arguments)), env={**os.environ, **(environment or {})}, stdout=output, stderr=output
        )
    service, deadline = Service(process, port, stop_signal), time.monotonic() + START_SECONDS
    try:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(Exception):  # each client has its own error for "not yet"
                if ready():
                    break
            time.sleep(0.1)
        else:
            raise RuntimeError(f"{arguments[0]} did not start:\n{log.read_text()[-2000:]}")
        yield service
    finally:
        service.stop()


@contextmanager
def redis_server(folder: Path, port: int = 0, *options: object) -> Iterator[Service]:
    port = port or free_port()
    arguments = [tool("redis-server"), "--bind", "127.0.0.1", "--port", port, "--dir", folder, "--save", ""]
    with (
        redis.Redis("127.0.0.1", port) as client,
        running([*arguments, *options], port, folder / "redis.log", client.ping) as service,
    ):
        yield service


@contextmanager
def redis_cluster(folder: Path, primaries: int = 3, copies: int = 1) -> Iterator[list[Service]]:
    """The primaries first. Returns once each has copies that could take over."""
    with ExitStack() as stack:
        nodes = []
        for number in range(primaries * (1 + copies)):
            (home := folder / f"redis-{number}").mkdir()
            options = ["--cluster-enabled", "yes", "--cluster-port", free_port()]
            options += ["--cluster-node-timeout", NODE_TIMEOUT_MS, "--repl-diskless-sync-delay", 0]
            nodes.append(stack.enter_context(redis_server(home, 0, *options)))
        create = [str(tool("redis-cli")), "--cluster", "create", *(node.address for node in nodes)]
        create += ["--cluster-replicas", str(copies), "--cluster-yes"]
        subprocess.run(create, stdout=subprocess.DEVNULL, check=True, timeout=START_SECONDS)
        wait_for_cluster(nodes, primaries * copies)
        yield nodes


def wait_for_cluster(nodes: Sequence[Service], copies: int) -> None:
    """Until every node knows of so many copies in all, and each of them could take over."""

    def settled(node: Service) -> bool:
        with redis.Redis("127.0.0.1", node.port) as client:
            linked = client.info("replication").get("master_link_status", "up") == "up"
            roles = [each["flags"] for each in client.cluster("NODES").values()]
            known = sum("slave" in flags and "fail" not in flags for flags in roles) == copies
            return linked and known and client.cluster("INFO")["cluster_state"] == "ok"

    wait_until(lambda: all(map(settled, nodes)), "the cluster to form")


def wait_until(condition: Callable[[], object], what: str, pause: float = 0.05) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError(f"Gave up waiting for {what}.")
        time.sleep(pause)


@contextmanager
def mediamtx_server(folder: Path, port: int = 0, login: tuple[str, str] = ("any", "")) -> Iterator[Service]:
    """RTSP alone, on any path."""
    port, (user, password) = port or free_port(), login
    settings: dict[str, object] = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
    rights = [{"action": "publish"}, {"action": "read"}]
    settings |= {"rtspAddress": f"127.0.0.1:{port}", "rtspTransports": ["tcp"], "paths": {"all_others": {}}}
    settings |= {"authInternalUsers": [{"user": user, "pass": password, "permissions": rights}]}
    (file := folder / "mediamtx.yml").write_text(json.dumps(settings | {"readTimeout": "60s"}))
    with running(
        [tool("mediamtx"), file], port, folder / "mediamtx.log", partial(is_listening, port)
    ) as service:
        yield service


@contextmanager
def mosquitto_server(folder: Path, port: int, login: tuple[str, str]) -> Iterator[Service]:
    """It keeps nothing from one start to the next."""
    users, file = folder / "mosquitto.users", folder / "mosquitto.conf"
    users.unlink(missing_ok=True)
    subprocess.run([str(tool("mosquitto_passwd")), "-c", "-b", users, *login], check=True)
    file.write_text(f"listener {port} 127.0.0.1\npassword_file {users}\nuser {getpass.getuser()}\n")
    ready = partial(is_listening, port)
    with running([tool("mosquitto"), "-c", file], port, folder / "mosquitto.log", ready) as service:
        yield service


@contextmanager
def prometheus_server(configuration: Path) -> Iterator[Service]:
    port, folder = free_port(), configuration.parent
    arguments = [
        tool("prometheus"),
        f"--config.file={configuration}",
        f"--storage.tsdb.path={folder / 'tsdb'}",
    ]
    arguments.append(f"--web.listen-address=127.0.0.1:{port}")
    ready = partial(urllib.request.urlopen, f"http://127.0.0.1:{port}/-/ready", timeout=5)
    with running(arguments, port, folder / "prometheus.log", ready) as service:
        yield service


@contextmanager
def postgres_server(folder: Path, port: int = 0) -> Iterator[Service]:
    """The same folder and port give the same server again.

    PostgreSQL won't run as root, so root hands `folder` to the user nobody, who must be able to reach it.
    """
    port, data = port or free_port(), folder / "postgres"
    user = _without_root(folder)
    if not data.exists():
        create = [*user, tool("initdb"), data, "--username=biomux", "--auth=trust", "--no-sync", "-EUTF8"]
        subprocess.run(list(map(str, create)), stdout=subprocess.DEVNULL, check=True)
        (data / "pg_hba.conf").write_text(
            "host all all 127.0.0.0/8 trust\n"
        )  # replicas may have other addresses
    arguments = [*user, tool("postgres"), "-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""]
    ask = [
        str(tool("pg_isready")),
        "-q",
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
        "-U",
        "biomux",
        "-d",
        "postgres",
    ]
    log = folder / "postgres.log"
    # On SIGTERM it would wait for its clients to leave.
    with running(arguments, port, log, lambda: not subprocess.call(ask), None, signal.SIGINT) as service:
        yield service


@contextmanager
def pgbouncer_server(folder: Path, postgres: Service, port: int = 0) -> Iterator[Service]:
    """In transaction mode, with few sessions and in turns, so that a client's next transaction gets another."""
    port, user = port or free_port(), _without_root(folder)
    (folder / "users").write_text('"biomux" ""\n')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = trust\nauth_file = {folder / 'users'}\nadmin_users = biomux\n"
        "pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n"
    )
    arguments = [*user, tool("pgbouncer"), folder / "pgbouncer.ini"]
    libraries = {"LD_LIBRARY_PATH": str(DEBIAN / "lib" / "x86_64-linux-gnu")}
    ready = partial(is_listening, port)
    # On SIGTERM a newer one would wait for its clients to leave.
    with running(arguments, port, folder / "pgbouncer.log", ready, libraries, signal.SIGKILL) as service:
        yield service


def _without_root(folder: Path) -> list[str]:
    """What to put before a command that won't run as root, and that may then write to `folder`."""
    if os.geteuid():
        return []
    shutil.chown(folder, "nobody")
    return ["setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups"]


def new_database(postgres: Service) -> str:
    """The `database_url` of an empty database."""
    name, port = f"biomux_{uuid.uuid4().hex}", str(postgres.port)
    subprocess.run([str(tool("createdb")), "-h", "127.0.0.1", "-p", port, "-U", "biomux", name], check=True)
    return f"postgresql+psycopg://biomux@{postgres.address}/{name}"


@contextmanager
def triton_server(repository: Path, port: int = 0) -> Iterator[Service]:
    port = port or free_port()
    arguments = [
        TRITON,
        f"--model-repository={repository}",
        f"--backend-directory={TRITON.parent.parent / 'backends'}",
        f"--grpc-port={port}",
        *(f"--{kind}-address=127.0.0.1" for kind in ("grpc", "http", "metrics")),
        *(f"--allow-{kind}=false" for kind in ("http", "metrics")),
        "--exit-timeout-secs=2",
    ]
    environment = {
        "PATH": f"{TOOLS / 'triton' / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
        "AWS_EC2_METADATA_DISABLED": "true",
    }

    def ready() -> bool:
        with InferenceServerClient(
            f"127.0.0.1:{port}", channel_args=[("grpc.use_local_subchannel_pool", 1)]
        ) as client:
            return bool(client.is_server_ready(client_timeout=1))

    with running(arguments, port, repository.with_suffix(".log"), ready, environment) as service:
        yield service
