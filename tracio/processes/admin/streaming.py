"""An answer that is sent while it is being read from a store."""

from collections.abc import AsyncIterator, Iterator

from starlette.responses import StreamingResponse

from tracio.processes.admin.state import Admin

JSON_LINES = "application/x-ndjson"


async def streamed(admin: Admin, chunks: Iterator[bytes], media_type: str) -> StreamingResponse:
    """Each chunk is fetched on a thread, so the iterator may block."""

    async def next_chunk() -> bytes | None:
        return await admin.scans.run(lambda: next(chunks, None))

    async def body(chunk: bytes | None) -> AsyncIterator[bytes]:
        while chunk is not None:
            yield chunk
            chunk = await next_chunk()

    first = await next_chunk()  # before the status is sent, so that an outage is a 503
    return StreamingResponse(body(first), headers={"Cache-Control": "no-store"}, media_type=media_type)
