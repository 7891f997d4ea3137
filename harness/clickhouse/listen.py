"""Runs ClickHouse's library as a server: listen.py LIBRARY DIRECTORY PORT [TLS_PORT CERTIFICATE KEY]

The library holds `clickhouse local`, which listens for as long as its query runs. It cannot listen for TLS, so a
thread does that and passes the bytes on. Being in this process, that thread freezes and dies with the server.
"""

import asyncio
import contextlib
import ctypes
import mmap
import os
import signal
import socket
import ssl
import sys
import threading
from pathlib import Path

WORD = ctypes.sizeof(ctypes.c_void_p)

_libc = ctypes.CDLL(None)


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()


async def _serve_tls(listening: socket.socket, context: ssl.SSLContext, port: str) -> None:
    async def pass_on(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError), contextlib.closing(to_client):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(_copy(from_client, to_server), _copy(from_server, to_client))

    await (await asyncio.start_server(pass_on, sock=listening, ssl=context)).serve_forever()


def _start_tls(port: str, tls_port: str, certificate: str, key: str) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    listening = socket.create_server(("127.0.0.1", int(tls_port)))
    threading.Thread(target=asyncio.run, args=[_serve_tls(listening, context, port)], daemon=True).start()


def _address_of(needle: bytes, library: str) -> int:
    """Where the loaded library's constants hold these bytes."""
    _libc.memmem.restype = ctypes.c_void_p
    _libc.memmem.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_size_t
    for line in reversed(Path("/proc/self/maps").read_text().splitlines()):
        span, access, *_ = line.split()
        if line.endswith(os.path.realpath(library)) and access == "r--p":
            start, end = (int(each, 16) for each in span.split("-"))
            if found := _libc.memmem(start, end - start, needle, len(needle)):
                return int(found)
    sys.exit(f"{library} is not the build that package.json pins")


def _survive_failed_connections(library: str) -> None:
    """A server logs an error that ends a connection, such as an unknown database, but `local` aborts on it.

    No option or exported function changes that. So this goes from the name of its handler's class to the class's
    type information, and on to its virtual methods, and makes the three that abort do nothing.
    """
    name = _address_of(b"19KillingErrorHandler", library)
    while ctypes.string_at(name - 1, 1) != b"\0":  # back over its namespaces
        name -= 1
    type_info = _address_of(bytes(ctypes.c_void_p(name)), library) - WORD
    methods = _address_of(bytes(ctypes.c_void_p(type_info)), library) + 3 * WORD  # past two destructors
    page = methods - methods % mmap.PAGESIZE
    _libc.mprotect(ctypes.c_void_p(page), methods + 3 * WORD - page, mmap.PROT_READ | mmap.PROT_WRITE)
    ctypes.memmove(methods, bytes(ctypes.cast(_libc.getpid, ctypes.c_void_p)) * 3, 3 * WORD)


def main(library: str, directory: str, port: str, *tls: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python would handle it only once the call returns
    if tls:
        _start_tls(port, *tls)
    options = {
        "path": f"{directory}/data",
        "config-file": f"{directory}/config.xml",
        "listen_host": "127.0.0.1",
        "tcp_port": port,
        "queries-file": Path(__file__).with_suffix(".sql"),
    }
    arguments = [b"clickhouse", *(os.fsencode(f"--{name}={value}") for name, value in options.items())]
    chdb = ctypes.CDLL(library)
    _survive_failed_connections(library)
    chdb.chdb_query_cmdline.restype = ctypes.c_void_p
    chdb.chdb_result_error.restype = ctypes.c_char_p
    result = chdb.chdb_query_cmdline(len(arguments), (ctypes.c_char_p * len(arguments))(*arguments))
    sys.exit(f"ClickHouse ended: {chdb.chdb_result_error(ctypes.c_void_p(result))!r}")


if __name__ == "__main__":
    main(*sys.argv[1:])
