"""What a request ends in."""

from collections.abc import Mapping
from typing import NamedTuple

from torchpin.model.errors import IndexUnavailable
from torchpin.text import redact

BODY_LIMIT = 128 << 20

_LOG_IN = "; put a login in the index URL or in ~/.netrc"
_ADVICE = {401: _LOG_IN, 403: f"{_LOG_IN}, or ask whether the index blocks this package"}


class Response(NamedTuple):
    status: int
    url: str  # after redirects, concealed
    headers: Mapping[str, str]  # by lower-case name
    body: bytes
    transferred: int  # bytes on the wire, before decompression

    @property
    def is_framed(self) -> bool:
        """False if only the end of the connection marked the end of the body, so that a cut would not show."""
        return "content-length" in self.headers or "transfer-encoding" in self.headers

    def refusal(self) -> IndexUnavailable:
        """The error for a status that the caller cannot use."""
        return IndexUnavailable(f"{redact(self.url)} answered HTTP {self.status}{_ADVICE.get(self.status, '')}")


class TooLarge(IndexUnavailable):
    """A body past the caller's limit: its first bytes, and its size if the server states one."""

    def __init__(self, message: str, start: bytes, size: int | None) -> None:
        super().__init__(message)
        self.start, self.size = start, size
