"""Runs ClickHouse's library as a server: listen.py LIBRARY DIRECTORY PORT HTTP_PORT [RELAY_PORT [CERTIFICATE KEY]]

The library holds `clickhouse local`, which listens for as long as its query runs. Unlike a real server it has no TLS,
and aborts if a client names a database that does not exist, or resets its connection. So a thread can relay: it speaks
TLS, and passes on no reset. Being in this process, it freezes and dies with the server. An HTTP_PORT of 0 is none.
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
from collections.abc import Callable
from pathlib import Path


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, end: Callable[[], None]) -> None:
    """Reads to the end, even if nobody takes it any more."""
    with contextlib.suppress(OSError):
        while data := await reader.read(65536):
            if not writer.is_closing():
                writer.write(data)
                with contextlib.suppress(OSError):
                    await writer.drain()
    with contextlib.suppress(OSError):
        end()


async def _relay(listening: socket.socket, context: ssl.SSLContext | None, port: str) -> None:
    async def pass_on(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError), contextlib.closing(to_client):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
            with contextlib.closing(to_server):
                sending = _copy(from_client, to_server, to_server.write_eof)
                await asyncio.gather(sending, _copy(from_server, to_client, to_client.close))

    await (await asyncio.start_server(pass_on, sock=listening, ssl=context)).serve_forever()


def _start_relay(port: str, relay_port: str, certificate: str = "", key: str = "") -> None:
    if context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) if certificate else None:
        context.load_cert_chain(certificate, key)
    listening = socket.create_server(("127.0.0.1", int(relay_port)))
    threading.Thread(target=asyncio.run, args=[_relay(listening, context, port)], daemon=True).start()


def main(library: str, directory: str, port: str, http_port: str, *relay: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python would handle it only once the call returns
    if relay:
        _start_relay(port, *relay)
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
