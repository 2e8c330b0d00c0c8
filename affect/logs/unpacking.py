"""A file's text, whether it is plain or compressed, in any encoding that JSON may have."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Callable
from typing import IO, Any

from affect._util import needs
from affect.errors import InvalidInput

# A compressed file may unpack to this many bytes, or to this many times its size if that is more.
UNPACKED_LIMIT, RATIO_LIMIT = 16 * 1024 * 1024, 200

_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"


class Unreadable(InvalidInput):
    """The file is too large, or cannot be unpacked, so nobody can say whether it is a log."""


def text_of(file: IO[bytes]) -> IO[str]:
    """Decode a file as it is read. A byte that is not UTF-8 becomes a lone surrogate."""
    raw = _Counted(file)
    data = io.BufferedReader(raw)
    if data.peek(4).startswith((_GZIP, _ZSTD)):
        data = io.BufferedReader(_unpacked(data, lambda: raw.count))
    encoding = json.detect_encoding(data.peek(4)[:4])
    return io.TextIOWrapper(data, encoding, errors="surrogateescape", newline="\n")


class _Counted(io.RawIOBase):
    """Passes on a file's bytes as they come, counts them, and never closes the file."""

    def __init__(self, file: Any) -> None:
        self._file, self.count = file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._file.readinto1(buffer)
        self.count += size
        return size


class _Unpacked(_Counted):
    def __init__(self, file: Any, error: type[Exception], packed_size: Callable[[], int]) -> None:
        super().__init__(file)
        self._error, self._packed_size = error, packed_size

    def readinto(self, buffer: Any) -> int:
        try:
            size = super().readinto(buffer)
        except (self._error, EOFError, gzip.BadGzipFile) as error:
            raise Unreadable(f"the compressed data is cut off or damaged ({error})") from None
        if self.count > max(UNPACKED_LIMIT, RATIO_LIMIT * self._packed_size()):
            raise Unreadable(
                f"a compressed log can unpack to at most {RATIO_LIMIT} times its size; "
                "unpack it yourself if you trust it"
            )
        return size


def _unpacked(data: "io.BufferedReader[Any]", packed_size: Callable[[], int]) -> _Unpacked:
    if data.peek(2).startswith(_GZIP):
        return _Unpacked(gzip.GzipFile(fileobj=data), zlib.error, packed_size)
    with needs("zstd"):
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
    return _Unpacked(zstd.ZstdFile(data), zstd.ZstdError, packed_size)
