"""Keeps the report's data in a file until it is sorted, so that a large run fits in memory."""

from collections.abc import Iterator, Mapping
from typing import IO, NamedTuple

from agentbench.reporting.html.data_blocks import block, encode

PLAIN_BYTES = 8_000_000  # A report with more data than this is compressed.
CHUNK_BYTES = 400_000  # The browser decodes about this much to show one case.


class Span(NamedTuple):
    offset: int
    size: int


class Spool:
    """Takes all its values before it gives any back."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size = file, 0

    @property
    def is_large(self) -> bool:
        return self._size > PLAIN_BYTES

    def write(self, value: object) -> Span:
        span = Span(self._size, self._file.write(encode(value)))
        self._size += span.size
        return span

    def read(self, span: Span) -> bytes:
        self._file.seek(span.offset)
        return self._file.read(span.size)


def chunked(sizes: list[int]) -> list[slice]:
    """Split items of these sizes into runs of about `CHUNK_BYTES`."""
    starts, filled = [], CHUNK_BYTES
    for index, size in enumerate(sizes):
        if filled >= CHUNK_BYTES:
            starts.append(index)
            filled = 0
        filled += size
    return list(map(slice, starts, [*starts[1:], len(sizes)]))


class SharedValues:
    """Holds the images, instructions, tools and histories that results name by their digests."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._spans: dict[str, Span] = {}

    def add(self, values: Mapping[str, object]) -> None:
        for digest, value in values.items():
            if digest not in self._spans:
                self._spans[digest] = self._spool.write(value)

    def chunks(self) -> list[list[str]]:
        """Split the digests in their order, so that the page finds a value by each chunk's first."""
        digests = sorted(self._spans)
        return [digests[part] for part in chunked([self._spans[digest].size for digest in digests])]

    def blocks(self, chunks: list[list[str]]) -> Iterator[bytes]:
        for number, digests in enumerate(chunks):
            pairs = (b"%b:%b" % (encode(each), self._spool.read(self._spans[each])) for each in digests)
            yield block(f"shared-{number}", b"{%b}" % b",".join(pairs), packed=self._spool.is_large)
