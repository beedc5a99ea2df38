"""Version ranges as rules and findings write them: `>=1.2,<1.4 || ==1.6.*`."""

from dataclasses import dataclass
from functools import cache

from packaging.specifiers import Specifier
from packaging.version import Version


@dataclass(frozen=True, slots=True)
class Versions:
    """A union of PEP 440 specifier sets, matched on release numbers.

    PEP 440 puts a container's `1.11.0a0+b6df043` in neither `>=1.11` nor `<1.11`; here it counts as 1.11.0.
    Only a bound that itself names a pre-, post- or dev release is compared with the whole public version.
    `===` takes that very version, without a label.
    """

    text: str = "*"

    def __post_init__(self) -> None:
        _parse(self.text)  # raises InvalidSpecifier

    def __contains__(self, version: Version) -> bool:
        numbers = version
        if version.is_prerelease or version.is_postrelease or version.local:
            numbers = Version(version.base_version)
        return any(
            all(bound.contains(version if exact else numbers, prereleases=True) for bound, exact in island)
            for island in _parse(self.text)
        )

    @property
    def bounds(self) -> list[Specifier]:
        return [bound for island in _parse(self.text) for bound, _ in island]

    def __str__(self) -> str:
        return self.text


@cache
def _parse(text: str) -> tuple[tuple[tuple[Specifier, bool], ...], ...]:
    if not text:
        return ()
    return tuple(() if island.strip() == "*" else tuple(map(_bound, island.split(","))) for island in text.split("||"))


def _bound(text: str) -> tuple[Specifier, bool]:
    bound = Specifier(text.strip())
    return bound, bound.operator == "===" or any(map(str.isalpha, bound.version))


ANY = Versions("*")
NONE = Versions("")
