"""Things that stand between two parties: nginx, a relay that loses replies, and the certificates for TLS."""

import contextlib
import socket
import subprocess
import threading
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Self

from tests.harness.processes import Service, free_port, is_listening, program


def make_certificate(directory: Path, *names: str) -> tuple[Path, Path]:
    """A self-signed certificate for 127.0.0.1 and the names, and its key."""
    certificate, key = directory / "certificate.pem", directory / "key.pem"
    subjects = ",".join(["IP:127.0.0.1", "DNS:localhost", *(f"DNS:{name}" for name in names)])
    options = [
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-days",
        "2",
        "-subj",
        "/CN=localhost",
    ]
    command = ["openssl", "req", *options, "-addext", f"subjectAltName={subjects}", "-out", certificate, "-keyout", key]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return certificate, key


class Nginx(Service):
    def __init__(self, directory: Path, port: int, http_block: str) -> None:
        super().__init__(directory / "log")
        self.port = port
        self._config = directory / "nginx.conf"
        frame = Template((files("tests.harness") / "nginx.conf").read_text())
        self._config.write_text(frame.substitute(directory=directory, http_block=http_block))

    def command(self) -> Sequence[object]:
        return [program("nginx"), "-e", "stderr", "-c", self._config]

    def is_ready(self) -> bool:
        return is_listening(self.port)


def shipped_nginx(directory: Path, server_port: int) -> Nginx:
    """deploy/nginx.conf but for its ports and paths, with a certificate and a page that loads the agent."""
    port, config = free_port(), (Path(__file__).parents[2] / "deploy" / "nginx.conf").read_text()
    make_certificate(directory)
    for shipped, ours in {
        "127.0.0.1:8080": f"127.0.0.1:{server_port}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/example.com": str(directory),
        "/var/www/html": str(directory),
    }.items():
        assert shipped in config
        config = config.replace(shipped, ours)
    (directory / "index.html").write_text('<script src="/id/v1/agent.js"></script>')
    return Nginx(directory, port, config)


def round_robin(directory: Path, *ports: int) -> Nginx:
    port, servers = free_port(), " ".join(f"server 127.0.0.1:{each} max_fails=0;" for each in ports)
    block = Template((files("tests.harness") / "round-robin.conf").read_text()).substitute(port=port, servers=servers)
    return Nginx(directory, port, block)


class Relay:
    """Passes TCP on to a loopback port. Once armed, it lets a request through and cuts the line before the reply."""

    def __init__(self, target_port: int) -> None:
        self.port = free_port()
        self.cuts = 0
        self.target_port = target_port  # of new connections: changing it is as when a host name comes to mean another
        self._trigger: bytes | None = None
        self._listening = socket.create_server(("127.0.0.1", self.port))

    def cut_after(self, trigger: bytes) -> None:
        self._trigger = trigger

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listening.shutdown(socket.SHUT_RDWR)
        self._listening.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client = self._listening.accept()[0]
                try:
                    server, doomed = socket.create_connection(("127.0.0.1", self.target_port)), threading.Event()
                except ConnectionRefusedError:
                    client.close()
                    continue
                threading.Thread(target=self._forward, args=(client, server, doomed), daemon=True).start()
                threading.Thread(target=self._return, args=(server, client, doomed), daemon=True).start()

    def _forward(self, client: socket.socket, server: socket.socket, doomed: threading.Event) -> None:
        with contextlib.suppress(OSError), server:
            while data := client.recv(65536):
                if self._trigger is not None and self._trigger in data:
                    self._trigger = None
                    doomed.set()
                server.sendall(data)

    def _return(self, server: socket.socket, client: socket.socket, doomed: threading.Event) -> None:
        with contextlib.suppress(OSError), client:
            while (data := server.recv(65536)) and not doomed.is_set():
                client.sendall(data)
            self.cuts += doomed.is_set()
            client.shutdown(socket.SHUT_RDWR)
