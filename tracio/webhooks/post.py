"""One attempt at a delivery, signed as Fingerprint's SDKs expect."""

import hmac
import os
from contextlib import suppress

import aiohttp

from tracio import __version__
from tracio.control.document import Webhook

TIMEOUT_S = 10.0
MAX_ANSWER_BYTES = 65_536


def new_session() -> aiohttp.ClientSession:
    """It keeps no cookie, and uses no proxy or .netrc that the environment may name."""
    return aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(total=TIMEOUT_S),
        cookie_jar=aiohttp.DummyCookieJar(),
        trust_env=False,
        auto_decompress=False,
        headers={"User-Agent": f"tracio/{__version__}", "Content-Type": "application/json"},
    )


async def post(session: aiohttp.ClientSession, webhook: Webhook, delivery_id: str, body: bytes) -> str:
    """Returns why it failed, or nothing. The reason never quotes the URL's path or the receiver's own words."""
    signature = hmac.digest(webhook.secret.encode(), body, "sha256").hex()
    headers = {"fpjs-event-signature": f"v1={signature}", "tracio-delivery-id": delivery_id}
    try:
        async with session.post(webhook.url, data=body, headers=headers, allow_redirects=False) as response:
            with suppress(aiohttp.ClientError, TimeoutError):  # only the status counts
                await response.content.read(MAX_ANSWER_BYTES)  # which frees the connection for the next
    except TimeoutError:
        return f"no answer within {TIMEOUT_S:.0f} seconds"
    except aiohttp.ClientSSLError as error:
        return f"TLS failed: {error.os_error}"
    except aiohttp.ClientConnectorDNSError:
        return "the host's name cannot be resolved"
    except aiohttp.ClientConnectorError as error:
        return f"cannot connect: {os.strerror(error.errno or 0)}"
    except (aiohttp.ClientError, OSError, ValueError) as error:
        return f"the request failed: {type(error).__name__}"
    if 200 <= response.status < 300:
        return ""
    return f"status {response.status}" + (", and no redirect is followed" if response.status // 100 == 3 else "")
