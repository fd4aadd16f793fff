"""A content-addressed store on disk. It is disposable: any fault in it is a miss."""

import contextlib
import os
import pickle
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from clcbuild.runtime import host

SIZE_LIMIT = 2 << 30
_CHECKSUM_SIZE = 4
_BUCKETS = 16


def digest(*parts: object) -> str:
    """A key for bytes, strings and values whose repr is all there is to them."""
    import hashlib  # It loads OpenSSL, which a program that is found in the cache would wait for.

    state = hashlib.sha256()
    for part in parts:
        # The repr of long texts would take longer than their hash.
        text = part if isinstance(part, str | bytes) else f"({digest(*part)})" if type(part) is tuple else repr(part)
        data = text.encode(errors="surrogateescape") if isinstance(text, str) else text
        state.update(b"%d:" % len(data))
        state.update(data)
    return state.hexdigest()


def digest_of_files(path: Path, without: Iterable[str] = ()) -> str:
    """A key for the content of a file, or of a folder `without` the folders of these names, wherever it is."""
    contents = [path.read_bytes()] if not path.is_dir() else []
    for parent, folders, files in os.walk(path):
        folders[:] = sorted(set(folders) - {"__pycache__", *without})
        for name in sorted(files):
            with open(os.path.join(parent, name), "rb", buffering=0) as file:
                contents += os.fsencode(name), file.read()
    return digest(*contents)


def default_folder() -> Path:
    """`CLCBUILD_CACHE_DIR`, or else the user's cache folder."""
    return Path(host.cache_folder())


class Cache:
    """Safe to share between threads and between builds."""

    def __init__(self, folder: Path | None = None, size_limit: int = SIZE_LIMIT) -> None:
        self.folder = folder.absolute() if folder else default_folder()
        # Entries are unpickled, so they live in a folder that only this user can write.
        self._entries = self.folder / f"entries-{os.getuid() if hasattr(os, 'getuid') else 0}"
        self._size_limit = size_limit
        self._grown: set[Path] = set()
        self.usable = self._open()

    def _open(self) -> bool:
        if not self.folder.is_absolute():  # The user has no home.
            return False
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._entries.mkdir(mode=0o700, exist_ok=True)
            return not hasattr(os, "getuid") or self._entries.lstat().st_uid == os.getuid()
        except OSError:
            return False

    def get(self, key: str) -> Any:
        """The stored value, or None."""
        if not self.usable:
            return None
        path = self._entries / key[0] / key
        try:
            content = path.read_bytes()
        except OSError:
            return None
        payload = content[_CHECKSUM_SIZE:]
        if content[:_CHECKSUM_SIZE] != _checksum(key, payload):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # Trimming drops the entries that were used longest ago.
        return pickle.loads(payload)

    def put(self, key: str, value: object) -> None:
        payload = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        self.put_file(key, _checksum(key, payload) + payload)

    def put_file(self, key: str, content: bytes) -> Path | None:
        """Store bytes as they are, for a loader to open. None if they could not be stored."""
        if not self.usable:
            return None
        bucket = self._entries / key[0]
        partial = bucket / f"{key}.{os.urandom(8).hex()}"  # Builds in two containers may have one process id.
        try:
            bucket.mkdir(exist_ok=True)
            partial.write_bytes(content)
            partial.replace(bucket / key)
            self._grown.add(bucket)
        except OSError:
            with contextlib.suppress(OSError):
                partial.unlink()
            return None
        return bucket / key

    def trim(self) -> None:
        """Bring each bucket that has grown back under its share of the size limit."""
        while self._grown:
            kept = 0
            for _, size, path in sorted(_files(self._grown.pop()), reverse=True):
                kept += size
                if kept > self._size_limit // _BUCKETS:
                    with contextlib.suppress(OSError):
                        os.unlink(path)

    def usage(self) -> tuple[int, int]:
        """The number of entries and their bytes."""
        sizes = [size for bucket in self._entries.glob("?") for _, size, _ in _files(bucket)]
        return len(sizes), sum(sizes)

    def clean(self) -> None:
        import shutil  # It brings three compressors, which a build with nothing to do would wait for.

        for bucket in self._entries.glob("?"):
            shutil.rmtree(bucket, ignore_errors=True)


def _checksum(key: str, payload: bytes) -> bytes:
    return zlib.crc32(payload, zlib.crc32(key.encode())).to_bytes(_CHECKSUM_SIZE)


def _files(bucket: Path) -> Iterator[tuple[float, int, str]]:
    """Time of last use, size and path of each entry."""
    with contextlib.suppress(OSError), os.scandir(bucket) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):  # Another build may be trimming too.
                status = entry.stat()
                yield status.st_mtime, status.st_size, entry.path
