"""What the search and the link check need from the outside world."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

from msgspec import Struct

from torchpin.model.finding import Finding
from torchpin.model.incompatibility import Incompatibility
from torchpin.model.release import DistFile, Metadata, Release


class Member(Struct, frozen=True, array_like=True, gc=False):
    """A file in an archive. Size and checksum identify its content without a download.

    An installed file's checksum is made from its record and its time, so it is not that of the wheel's member.
    """

    size: int
    crc32: int

    @property
    def fingerprint(self) -> tuple[int, int]:
        return self.size, self.crc32


class Archive(Protocol):
    """The files of one release, by the path they have in site-packages.

    Methods raise UnreadableArchive for a bad archive, and IndexUnavailable for a failing server.
    """

    def members(self) -> Mapping[str, Member]: ...

    def read(self, paths: Iterable[str]) -> Mapping[str, bytes]:
        """Ask for many at once: neighbours share a request."""


class Packed(NamedTuple):
    """A member as its archive stores it. No checksum covers a part."""

    size: int
    deflated: bool  # otherwise these are the file's own bytes
    read: Callable[[int, int], bytes]  # from a start to an end


@runtime_checkable
class PartialArchive(Archive, Protocol):
    """An archive that can give parts of a member."""

    def packed(self, path: str) -> Packed: ...


class Index(Protocol):
    """The packages on offer for one target. Safe to call from threads. Methods raise IndexUnavailable."""

    def releases(self, name: str) -> Sequence[Release] | None:
        """Newest first, the better build first within a version, rejected ones included. None: no such package."""

    def metadata(self, release: Release) -> Metadata: ...

    def archive(self, release: Release) -> Archive: ...

    def nearest_wheel(self, release: Release) -> DistFile | None:
        """Return the wheel of this version that is most like the one which the target would build."""

    def prefetch(self, name: str, specifier: str = "", extras: Sequence[str] = ()) -> None:
        """Start fetching the listing, the likely release's metadata and what that needs in turn. Never blocks."""

    def prefetch_metadata(self, releases: Iterable[Release]) -> None: ...


class Knowledge(Protocol):
    """Incompatibilities that metadata does not declare, already narrowed to one target and project."""

    def about(self, name: str) -> Iterable[Incompatibility]:
        """Those whose first term is this package."""

    def about_dependents_of(self, name: str) -> Iterable[Incompatibility]:
        """Those about any package that declares a need for this one. Their first term is named "*"."""
        return ()

    def unconditional(self) -> Iterable[Incompatibility]:
        """Those that need no package to be present: one about a git requirement, or about a package's absence."""
        return ()


class PinFault(Protocol):
    @property
    def finding(self) -> Finding: ...


_Fault = TypeVar("_Fault", bound=PinFault)
_Fault_co = TypeVar("_Fault_co", bound=PinFault, covariant=True)


class CheckReport(Protocol[_Fault_co]):
    @property
    def breaks(self) -> Sequence[_Fault_co]: ...

    @property
    def unchecked(self) -> Sequence[Finding]:
        """What could not be looked at."""


class PinCheck(Protocol[_Fault]):
    """Finds faults that show only once the versions are chosen. Methods raise IndexUnavailable."""

    def check(
        self, pins: Mapping[str, Release], direct: Collection[str], *, opaque: Collection[str] = ()
    ) -> CheckReport[_Fault]:
        """`direct` names the packages that the project asks for, and `opaque` those that are there but unreadable."""

    def learn(self, found: _Fault, pins: Mapping[str, Release]) -> Sequence[Incompatibility]:
        """What the search must avoid to be rid of the fault. Empty when no choice of versions could help."""


class Store(Protocol):
    """A cache that may forget anything and never fails. Safe to call from threads."""

    def get(self, space: str, key: str) -> bytes | None: ...

    def get_many(self, space: str, keys: Iterable[str]) -> Mapping[str, bytes]: ...

    def put(self, space: str, key: str, value: bytes) -> None: ...
