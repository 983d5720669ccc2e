"""Downloads files into the cache: resumable, hash-checked, and safe beside another wizard."""

import contextlib
import hashlib
import threading
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import requests

from wizard.engine.network import Connection
from wizard.engine.retry import Patience, WrongContent, retrying
from wizard.hosts.background import in_background, lower_thread_priority, result_of
from wizard.hosts.cancellation import Cancellation
from wizard.hosts.local import rename_patiently
from wizard.hosts.locks import waiting_for
from wizard.model.event import DownloadProgress, Emit, LogLine
from wizard.model.text import format_bytes

_CHUNK = 1 << 18
_REPORT_SECONDS = 0.2
_SPEED_WINDOW_SECONDS = 5.0


class Source(NamedTuple):
    url: str
    target: Path
    # None where the tool that opens the file checks it.
    sha256: str | None
    size: int = 0


def cached_path(cache: Path, key: str, filename: str) -> Path:
    """`key` is the file's hash. It is cut short for the sake of Windows' path limit."""
    return cache / "downloads" / key[:20] / filename


def partial_path(target: Path) -> Path:
    return target.with_name("partial")


def bytes_held(target: Path) -> int:
    """Of the finished file, or else of the part that a download will resume from."""
    for path in (partial_path(target), target):
        try:
            return path.stat().st_size
        except OSError:
            continue
    return 0


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    for chunk in _chunks(path):
        digest.update(chunk)
    return digest.hexdigest()


class Downloader:
    def __init__(
        self, connection: Connection, emit: Emit, cancellation: Cancellation, patience: Patience
    ) -> None:
        self._connection, self._emit = connection, emit
        self._cancellation, self._patience = cancellation, patience
        self.meter = Meter(emit)

    def page(self, url: str, accept: str = "*/*", *, body: bool = True) -> requests.Response:
        def get() -> requests.Response:
            session, timeout = self._connection.session, self._patience.timeout
            response = session.request(
                "GET" if body else "HEAD", url, headers={"Accept": accept}, timeout=timeout
            )
            response.raise_for_status()
            return response

        request = in_background(lambda: retrying(url, get, self._patience, self._cancellation, self._say))
        return result_of(request, self._cancellation)

    def fetch(self, source: Source) -> Path:
        if source.target.exists():
            return source.target
        self.meter.expect(source.target, source.size)
        try:
            return result_of(in_background(lambda: self._fetch(source)), self._cancellation)
        except Exception:
            self.meter.forget(source.target)
            raise

    def _fetch(self, source: Source) -> Path:
        target = source.target
        lower_thread_priority()
        with waiting_for(target.with_name("lock"), self._cancellation):
            # Another wizard may have finished it while we waited.
            if not target.exists():
                self._say(
                    f"Downloading {target.name}" + (f" ({format_bytes(source.size)})" * bool(source.size))
                )
                retrying(
                    source.url,
                    lambda: self._attempt(source),
                    self._patience,
                    self._cancellation,
                    self._say,
                    lambda: bytes_held(target),
                )
        self.meter.finish(target)
        return target

    def _attempt(self, source: Source) -> None:
        partial, held = partial_path(source.target), bytes_held(source.target)
        headers = {"Accept-Encoding": "identity", **({"Range": f"bytes={held}-"} if held else {})}
        session, timeout = self._connection.session, self._patience.timeout
        with session.get(source.url, headers=headers, stream=True, timeout=timeout) as response:
            # The server has nothing beyond what we hold: we were stopped just before the end.
            if held and response.status_code == requests.codes.range_not_satisfiable:
                digest = sha256_of(partial)
            else:
                response.raise_for_status()
                # A stalled read would otherwise keep the file's lock from the next attempt.
                with self._cancellation.interrupting(lambda: _hang_up(response)):
                    digest = self._receive(source, response, held)
                self._cancellation.check()
        if source.sha256 and digest != source.sha256:
            partial.unlink()
            raise WrongContent(f"{source.target.name} has SHA-256 {digest}, not {source.sha256}")
        rename_patiently(partial, source.target)

    def _receive(self, source: Source, response: requests.Response, held: int) -> str:
        partial, digest = partial_path(source.target), hashlib.sha256()
        # Refused before it can overwrite a part worth resuming.
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise WrongContent(f"A web page came in place of {source.target.name}")
        if response.headers.get("Content-Range", "").startswith(f"bytes {held}-") and held:
            self._say(f"Resuming {source.target.name} at {format_bytes(held)}")
            for chunk in _chunks(partial):
                digest.update(chunk)
        else:
            held = 0
        length = response.headers.get("Content-Length", "")
        self.meter.expect(
            source.target, source.size or (held + int(length) if length.isdecimal() else 0), held
        )
        with partial.open("ab" if held else "wb") as file:
            while chunk := response.raw.read(_CHUNK, decode_content=False):
                file.write(chunk)
                digest.update(chunk)
                self.meter.advance(source.target, len(chunk))
                self._cancellation.check()
                if source.size and file.tell() > source.size:
                    break
        return digest.hexdigest()

    def _say(self, text: str) -> None:
        self._emit(LogLine(text))


class Meter:
    """Adds up all downloads into one figure, a few times a second."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._lock = threading.Lock()
        self._sizes: dict[Path, int] = {}
        self._held: dict[Path, int] = {}
        self._received = 0
        self._samples: deque[tuple[float, int]] = deque([(time.monotonic(), 0)])

    def expect(self, target: Path, size: int, held: int | None = None) -> None:
        with self._lock:
            self._sizes[target] = size
            self._held[target] = bytes_held(target) if held is None else held

    def forget(self, target: Path) -> None:
        with self._lock:
            self._sizes.pop(target, None)
            self._held.pop(target, None)

    def advance(self, target: Path, count: int) -> None:
        with self._lock:
            self._held[target] = self._held.get(target, 0) + count
            self._received += count
            if time.monotonic() - self._samples[-1][0] >= _REPORT_SECONDS:
                self._report()

    def finish(self, target: Path) -> None:
        with self._lock:
            self._sizes[target] = self._held[target] = bytes_held(target)
            self._report()

    def _report(self) -> None:
        now = time.monotonic()
        self._samples.append((now, self._received))
        while now - self._samples[1][0] > _SPEED_WINDOW_SECONDS:
            self._samples.popleft()
        then, received_then = self._samples[0]
        done = sum(self._held.values())
        speed = (self._received - received_then) / max(now - then, _REPORT_SECONDS)
        self._emit(DownloadProgress(done, max(done, sum(self._sizes.values())), speed))


def _hang_up(response: requests.Response) -> None:
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        response.raw.shutdown()


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            yield chunk
