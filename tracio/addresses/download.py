"""One download, within limits of time. A transfer that stops early is an error, never a shorter file."""

import http.client
import io
import signal
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from tqdm import tqdm

from tracio import __version__

SILENCE_S = 30.0
DEADLINE_S = 900.0


class NotFound(ValueError):
    pass


@contextmanager
def download(url: str, title: str) -> Iterator["io.BufferedReader[Any]"]:
    """Raises ValueError. For the main thread only."""
    request = urllib.request.Request(url, headers={"User-Agent": f"tracio/{__version__}"})
    try:
        with (
            _deadline(),
            urllib.request.build_opener(_Redirects).open(request, timeout=SILENCE_S) as response,
            tqdm(desc=title, total=response.length, unit="B", unit_scale=True, leave=False, disable=None) as bar,
        ):
            yield io.BufferedReader(_Body(response, bar))
    except urllib.error.HTTPError as error:
        error.close()
        raise (NotFound if error.code == 404 else ValueError)(f"the server answered {error.code}") from None
    except urllib.error.URLError as error:
        raise ValueError(f"cannot reach it: {error.reason}") from None
    except TimeoutError:
        raise ValueError(f"the server was silent for {SILENCE_S:g} seconds") from None
    except (http.client.HTTPException, ConnectionError) as error:
        raise ValueError(f"the download broke off: {error!r}") from None


class _Body(io.RawIOBase):
    def __init__(self, response: http.client.HTTPResponse, bar: Any) -> None:
        self._response, self._bar = response, bar

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._response.readinto(buffer)
        if not size and self._response.length:  # the library lets this pass
            raise ValueError(f"the download broke off, with {self._response.length:,} bytes to go")
        self._bar.update(size)
        return size


class _Redirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, request: urllib.request.Request, *answer: Any) -> Any:
        if not answer[-1].startswith(("https://", f"{request.type}://")):
            raise ValueError("the server redirects to an address that is not HTTPS")
        return super().redirect_request(request, *answer)


@contextmanager
def _deadline() -> Iterator[None]:
    """A socket's timeout starts anew with every byte, so only a timer ends a trickle."""

    def expire(*_: object) -> NoReturn:
        raise ValueError(f"the download took more than the limit of {DEADLINE_S:g} seconds")

    earlier = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, DEADLINE_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
