"""Keeps the report's data in a file until it is sorted, so that a large run fits in memory."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile

from agentbench.reporting.html.data_blocks import block, encode
from agentbench.results import Result

PLAIN_BYTES = 8_000_000  # A report with more data than this is compressed.
CHUNK_BYTES = 400_000  # The browser decodes about this much to show one case.
_BYTES_IN_MEMORY = 2_000_000

Span = tuple[int, int]  # This is the offset and the size of a value in the spool.


class Spool:
    """Stores values as JSON. Write all of them before reading any."""

    def __init__(self, folder: Path) -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY, dir=str(folder))  # noqa: SIM115 - see `close`
        self._size = 0

    @property
    def is_large(self) -> bool:
        return self._size > PLAIN_BYTES

    def write(self, value: object) -> Span:
        offset, size = self._size, self._file.write(encode(value))
        self._size += size
        return offset, size

    def read(self, span: Span) -> bytes:
        offset, size = span
        self._file.seek(offset)
        return self._file.read(size)

    def close(self) -> None:
        with suppress(OSError):  # On a full disk, the rest of its buffer cannot be written.
            self._file.close()


def chunked(sizes: list[int]) -> list[slice]:
    """Split items of these sizes into runs of about `CHUNK_BYTES`."""
    starts, filled = [], CHUNK_BYTES
    for index, size in enumerate(sizes):
        if filled >= CHUNK_BYTES:
            starts.append(index)
            filled = 0
        filled += size
    return list(map(slice, starts, [*starts[1:], len(sizes)]))


class SharedBlocks:
    """Holds the images, instructions, tools and histories that results name by their digests."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._spans: dict[str, Span] = {}

    def add(self, result: Result) -> None:
        for digest, value in (result.get("shared", {}) | result.get("images", {})).items():
            if digest not in self._spans:
                self._spans[digest] = self._spool.write(value)

    def chunks(self) -> list[list[str]]:
        """Split the digests in their order, so that the page finds a value by each chunk's first."""
        digests = sorted(self._spans)
        return [digests[part] for part in chunked([self._spans[digest][1] for digest in digests])]

    def blocks(self, chunks: list[list[str]]) -> Iterator[bytes]:
        for number, digests in enumerate(chunks):
            pairs = (b"%b:%b" % (encode(each), self._spool.read(self._spans[each])) for each in digests)
            yield block(f"shared-{number}", b"{%b}" % b",".join(pairs), packed=self._spool.is_large)
