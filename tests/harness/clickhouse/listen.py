"""Runs ClickHouse's library as a server: listen.py LIBRARY DIRECTORY PORT HTTP_PORT [TLS_PORT CERTIFICATE KEY]

The library holds `clickhouse local`, which listens for as long as its query runs. It cannot listen for TLS, so a
thread does that and passes the bytes on. Being in this process, that thread freezes and dies with the server.
Unlike a real server it aborts if a client names a database that does not exist. An HTTP_PORT of 0 is none.
"""

import asyncio
import contextlib
import ctypes
import os
import signal
import socket
import ssl
import sys
import threading
from pathlib import Path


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


def main(library: str, directory: str, port: str, http_port: str, *tls: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python would handle it only once the call returns
    if tls:
        _start_tls(port, *tls)
    options = {
        "path": f"{directory}/data",
        "config-file": f"{directory}/config.xml",
        "listen_host": "127.0.0.1",
        "tcp_port": port,
        "http_port": http_port,
        "query": "SYSTEM START LISTEN HTTP;" * (http_port != "0") + Path(__file__).with_suffix(".sql").read_text(),
    }
    arguments = [b"clickhouse", *(os.fsencode(f"--{name}={value}") for name, value in options.items())]
    chdb = ctypes.CDLL(library)
    chdb.chdb_query_cmdline.restype = ctypes.c_void_p
    chdb.chdb_result_error.restype = ctypes.c_char_p
    result = chdb.chdb_query_cmdline(len(arguments), (ctypes.c_char_p * len(arguments))(*arguments))
    sys.exit(f"ClickHouse ended: {chdb.chdb_result_error(ctypes.c_void_p(result))!r}")


if __name__ == "__main__":
    main(*sys.argv[1:])
