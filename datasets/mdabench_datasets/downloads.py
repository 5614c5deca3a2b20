"""Fetch source files from their pinned URLs or from `MDABENCH_MIRROR`, and verify their SHA-256 hashes."""

import hashlib
import os
import tomllib
from collections.abc import Callable
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypedDict

from mdabench import MdabenchError, cache_folder

_TIMEOUT_SECONDS, _MAX_RETRY_AFTER_SECONDS = 20, 120
_MAX_RETRIES, _BACKOFF_SECONDS = 5, 0.5


class _Pin(TypedDict):
    urls: list[str]
    sha256: str


@cache
def _load_pins() -> dict[str, _Pin]:
    return tomllib.loads(files(__package__).joinpath("pins.toml").read_text(encoding="utf-8"))


def fetch(name: str) -> Path:
    """Return the verified local path of the source file `name`. `MDABENCH_MIRROR` replaces all pinned URLs."""
    pin = _load_pins()[name]
    urls, sha256 = pin["urls"], pin["sha256"]
    mirror = os.environ.get("MDABENCH_MIRROR", "")
    if mirror and not mirror.startswith(("http://", "https://")):
        path = Path(mirror.removeprefix("file://")).expanduser() / name
        if not path.is_file():
            raise MdabenchError(f"The mirror has no file {path}. Add it, or unset MDABENCH_MIRROR to download it.")
        if (actual := _hash_file(path)) != sha256:
            raise MdabenchError(f"{path} has SHA-256 {actual}, expected {sha256}. Replace it from {' or '.join(urls)}")
        return path

    path = cache_folder() / "downloads" / name
    if not path.is_file() or _hash_file(path) != sha256:
        _write_atomically(path, _download(name, [f"{mirror.rstrip('/')}/{name}"] if mirror else urls, sha256))
    return path


def read_once[T](reader: Callable[[], T], name: str) -> T:
    """Return `reader()`, cached for as long as the source file `name` resolves to the same path."""
    result: T = _call_cached(reader, fetch(name))
    return result


@lru_cache(maxsize=3)  # miRBase, MeSH and HMDD's evidence
def _call_cached(reader: Callable[[], Any], _cache_key: Path) -> Any:
    return reader()


def _hash_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _write_atomically(path: Path, content: bytes) -> None:
    """Write to a temporary file and rename it, because another process may be reading `path`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent, prefix=".") as directory:
            temporary_path = Path(directory, ".partial")
            temporary_path.write_bytes(content)
            temporary_path.replace(path)
    except OSError as error:
        raise MdabenchError(
            f"Cannot write {path}: {error.strerror}. Set MDABENCH_CACHE to a writable directory with free space."
        ) from error


def _download(name: str, urls: list[str], sha256: str) -> bytes:
    """Return the content of the first of `urls` that matches `sha256`."""
    import requests

    failures = []
    for url in urls:
        try:
            content = _get_with_retries(url)
        except requests.RequestException as error:
            failures.append(f"  {url}: {_format_root_cause(error)}")
            continue
        if (actual := hashlib.sha256(content).hexdigest()) == sha256:
            return content
        failures.append(f"  {url} has SHA-256 {actual}, expected {sha256}")
    advice = "Set MDABENCH_MIRROR to a directory or URL with the source files, or try --dataset demo."
    raise MdabenchError("\n".join([f"Cannot download {name}:", *failures, advice]))


def _get_with_retries(url: str) -> bytes:
    import requests
    from urllib3 import Retry

    retry = Retry(
        total=_MAX_RETRIES,
        connect=1,
        other=0,
        status_forcelist=(429, *range(500, 600)),
        backoff_factor=_BACKOFF_SECONDS,
        retry_after_max=_MAX_RETRY_AFTER_SECONDS,
        raise_on_status=False,
    )
    with requests.Session() as session:
        for prefix in ("http://", "https://"):  # not `url`, which would exclude the target of a redirect
            session.mount(prefix, requests.adapters.HTTPAdapter(max_retries=retry))
        # requests reads the body after the adapter has returned, so `max_retries` misses an interrupted transfer.
        while True:
            with session.get(url, timeout=_TIMEOUT_SECONDS, stream=True) as response:
                response.raise_for_status()
                try:
                    return response.content
                except requests.RequestException:
                    if not retry.total:
                        raise
            retry = retry.increment()
            retry.sleep()


def _format_root_cause(error: BaseException) -> str:
    """Format the innermost chained exception, such as `ConnectionRefusedError`."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return f"{type(error).__name__}: {error}"
