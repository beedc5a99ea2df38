"""The words in a release's compiled code. A name that compiled code gives to a module is a string in there."""

import posixpath
import re
import string
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain

import zstandard
from zlib_ng import zlib_ng

from torchpin.linkcheck.keys import summary_digest
from torchpin.linkcheck.loading import BINARY
from torchpin.model.errors import UnreadableArchive
from torchpin.model.ports import Archive, Index, Member, PartialArchive, Store
from torchpin.model.release import Release

LARGEST_BINARY = 128 << 20  # bytes
MOST_READ = 256 << 20  # bytes, for one module
MOST_READ_FOR_A_REMARK = 32 << 20  # where a missing name could hold nothing back
SHORTEST_WORD = 4  # machine code is full of shorter ones

_PART, _PACKED_PART, _LARGE = 1 << 20, 1 << 18, 16 << 20
_WORD_BYTES = (string.ascii_letters + string.digits + "_.").encode()
_AS_MASK = bytes(ord("w" if byte in _WORD_BYTES else " ") for byte in range(256))
_WORD = re.compile(b"w" * SHORTEST_WORD + b"w*")  # in the mask, as plain text is found faster than a class


class Words(tuple[bytes, ...]):
    """Text in parts, as joining those of a large library would double its memory."""

    def __contains__(self, piece: object) -> bool:
        return isinstance(piece, bytes) and any(piece in part for part in self)


class Binaries:
    """Each is downloaded at most once, and only when a name is about to be called missing."""

    def __init__(self, release: Release, index: Index, store: Store) -> None:
        self._release = release
        self._index = index
        self._store = store
        self._words: dict[str, bytes] = {}
        self._joined: dict[tuple[frozenset[str], bool, int], Words | None] = {}

    def words(self, modules: Iterable[str], *, of_variables: bool = False, most: int = MOST_READ) -> Words | None:
        """Of these extension modules, given as paths without a suffix, and of the package's libraries that they name.

        None if they cannot be read, are over `most` bytes, or hide the names `of_variables`. A library over the size
        limit is left out.
        """
        question = frozenset(modules), of_variables, most
        if question not in self._joined:
            with suppress(UnreadableArchive):
                self._joined[question] = self._join(*question)
        return self._joined.get(question)

    def words_at_hand(self, modules: Iterable[str], *, of_variables: bool, most: int) -> Words | None:
        """What `words` has answered before. It reads nothing."""
        return self._joined.get((frozenset(modules), of_variables, most))

    def forget(self) -> None:
        """Free the words, which the store still has."""
        self._words.clear()
        self._joined.clear()

    def _join(self, stems: frozenset[str], of_variables: bool, most: int) -> Words | None:
        paths = [path for path in self._members if _stem(path) in stems]
        if not paths or any(self._members[path].size > LARGEST_BINARY for path in paths):
            return None
        found = []
        for path in paths:  # it grows
            if sum(self._members[each].size for each in paths) > most:
                return None
            words = self._read(path)
            if of_variables and _hides_variables(words):
                return None
            found.append(words)
            paths += [library for library in self._libraries(path, words) if library not in paths]
        return Words(found)

    @cached_property
    def _members(self) -> dict[str, Member]:
        members = self._index.archive(self._release).members()
        return {path: member for path, member in members.items() if BINARY.search(path)}

    def _libraries(self, user: str, words: bytes) -> list[str]:
        """What a wheel's builder vendors lies outside the package's folder, and knows nothing of Python."""
        folder = user.partition("/")[0] + "/"
        return [
            path
            for path, member in self._members.items()
            if path.startswith(folder)
            and "/." not in path
            and member.size <= LARGEST_BINARY
            and posixpath.basename(path).encode() in words
        ]

    def _read(self, path: str) -> bytes:
        if path not in self._words:
            key = summary_digest(path, self._members[path].fingerprint)
            try:
                words = zstandard.decompress(self._store.get("link-binary", key) or b"")
            except zstandard.ZstdError:
                words = _fetch_words(self._index.archive(self._release), path)
                self._store.put("link-binary", key, zstandard.compress(words, 1))
            self._words[path] = words
        return self._words[path]


def _fetch_words(archive: Archive, path: str) -> bytes:
    member = archive.members()[path]
    if isinstance(archive, PartialArchive) and member.size > _LARGE and (packed := archive.packed(path)).deflated:
        with suppress(zlib_ng.error):  # `read` tells damage on the way from damage in the file
            return b"\n".join(_words_in(_inflated(packed.read(0, packed.size), member)))
    content = archive.read([path])[path]
    return b"\n".join(_words_in(content[at : at + _PART] for at in range(0, len(content), _PART)))


def _inflated(stream: bytes, member: Member) -> Iterator[bytes]:
    """Yield the file in parts, so that it is never held whole. Raises zlib_ng.error."""
    inflater, size, crc32 = zlib_ng.decompressobj(-zlib_ng.MAX_WBITS), 0, 0
    for at in range(0, len(stream), _PACKED_PART):
        part = inflater.decompress(stream[at : at + _PACKED_PART], member.size - size + 1)
        if (size := size + len(part)) > member.size:
            break
        crc32 = zlib_ng.crc32(part, crc32)
        yield part
    if (size, crc32) != member.fingerprint:
        raise zlib_ng.error("a member fails its checksum")


def _words_in(parts: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the distinct words of each part. One that a part's end cuts goes with the next."""
    unfinished = b""
    for part in chain(parts, [b"\0"]):
        text = unfinished + part
        mask = text.translate(_AS_MASK)
        end = mask.rfind(b" ") + 1 or len(text)
        yield b"\n".join({text[found.start() : found.end()] for found in _WORD.finditer(mask, 0, end)})
        unfinished = text[end:]


def _hides_variables(words: bytes) -> bool:
    """From 3.2 on, Cython compresses its strings, such as the __test__ of every module. Functions still show."""
    return b"cython_runtime" in words and b"__test__" not in words


def _stem(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, name.partition(".")[0])
