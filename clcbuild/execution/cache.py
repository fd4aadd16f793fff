"""A content-addressed store on disk. It is disposable: any fault in it is a miss.

A program that is found in it waits for whatever this imports, so it does without pathlib and loads the rest on use.
"""

import contextlib
import os
import pickle
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from clcbuild.runtime import host

SIZE_LIMIT = 2 << 30
_CHECKSUM_SIZE = 4
_BUCKETS = 16


def digest(*parts: object) -> str:
    """A key for bytes, strings and values whose repr is all there is to them."""
    import hashlib

    state = hashlib.sha256()
    for part in parts:
        # The repr of long texts would take longer than their hash.
        text = part if isinstance(part, str | bytes) else f"({digest(*part)})" if type(part) is tuple else repr(part)
        data = text.encode(errors="surrogateescape") if isinstance(text, str) else text
        state.update(b"%d:" % len(data))
        state.update(data)
    return state.hexdigest()


def digest_of_files(path: os.PathLike[str], without: Iterable[str] = ()) -> str:
    """A key for the content of a file, or of a folder `without` the folders of these names, wherever it is."""
    contents = [] if os.path.isdir(path) else [_read(path)]
    for parent, folders, files in os.walk(path):
        folders[:] = sorted(set(folders) - {"__pycache__", *without})
        for name in sorted(files):
            contents += os.fsencode(name), _read(os.path.join(parent, name))
    return digest(*contents)


def _read(path: str | os.PathLike[str]) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


class Cache:
    """Safe to share between threads and between builds."""

    def __init__(self, folder: os.PathLike[str] | None = None, size_limit: int = SIZE_LIMIT) -> None:
        self.folder = os.path.abspath(folder) if folder else host.cache_folder()
        # Entries are unpickled, so they live in a folder that only this user can write.
        self._entries = os.path.join(self.folder, f"entries-{os.getuid() if hasattr(os, 'getuid') else 0}")
        self._size_limit = size_limit
        self._grown: set[str] = set()
        self.usable = self._open()

    def _open(self) -> bool:
        if not os.path.isabs(self.folder):  # The user has no home.
            return False
        try:
            if not os.path.isdir(self._entries):
                os.makedirs(self.folder, 0o700, exist_ok=True)
                os.makedirs(self._entries, 0o700, exist_ok=True)
            return not hasattr(os, "getuid") or os.lstat(self._entries).st_uid == os.getuid()
        except OSError:
            return False

    def get(self, key: str) -> Any:
        """The stored value, or None."""
        if not self.usable:
            return None
        path = os.path.join(self._entries, key[0], key)
        try:
            content = _read(path)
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

    def put_file(self, key: str, content: bytes) -> str | None:
        """Store bytes as they are, for a loader to open. None if they could not be stored."""
        if not self.usable:
            return None
        path = os.path.join(bucket := os.path.join(self._entries, key[0]), key)
        partial = f"{path}.{os.urandom(8).hex()}"  # Builds in two containers may have one process id.
        try:
            with contextlib.suppress(FileExistsError):
                os.mkdir(bucket)
            with open(partial, "wb") as file:
                file.write(content)
            os.replace(partial, path)
            self._grown.add(bucket)
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(partial)
            return None
        return path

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
        sizes = [size for bucket in self._buckets() for _, size, _ in _files(bucket)]
        return len(sizes), sum(sizes)

    def clean(self) -> None:
        import shutil

        for bucket in self._buckets():
            shutil.rmtree(bucket, ignore_errors=True)

    def _buckets(self) -> list[str]:
        import glob

        return glob.glob(os.path.join(glob.escape(self._entries), "?"))


def _checksum(key: str, payload: bytes) -> bytes:
    return zlib.crc32(payload, zlib.crc32(key.encode())).to_bytes(_CHECKSUM_SIZE)


def _files(bucket: str) -> Iterator[tuple[float, int, str]]:
    """Time of last use, size and path of each entry."""
    with contextlib.suppress(OSError), os.scandir(bucket) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):  # Another build may be trimming too.
                status = entry.stat()
                yield status.st_mtime, status.st_size, entry.path
