"""Names the project's files that do not parse, so that a project with one is never taken for checked."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import DecodeError, msgpack

from torchpin.linkcheck.keys import summary_digest
from torchpin.model.finding import Finding
from torchpin.model.ports import Store
from torchpin.model.project import SourceFile
from torchpin.model.requirement import Origin
from torchpin.text import listed

if TYPE_CHECKING:
    from subprocess import Popen

MOST_NAMED = 3  # in the message; the details have all
WORTH_A_PROCESS = 4_000_000  # bytes of source, which take a third of a second to parse

# Not multiprocessing, which would run the main script of a program that uses the API a second time.
_HELPER = "import sys; sys.path[:] = sys.argv[1:]; from torchpin.linkcheck.read.syntax_errors import main; main()"


class UnreadFiles:
    """The walk parses only the functions that it reaches, so every file is parsed once more, whole."""

    def __init__(self, store: Store, code: Sequence[SourceFile]) -> None:
        self._store = store
        self._files = [(file, summary_digest(file.digest)) for file in code]
        self._helper: Popen[bytes] | None = None

    def start(self) -> None:
        """Have another process parse a large project meanwhile. If that fails, `findings` does the work."""
        if self._helper or sum(map(len, (contents := self._unparsed()).values())) < WORTH_A_PROCESS:
            return
        from subprocess import DEVNULL, PIPE, Popen

        with suppress(OSError):
            # A relative entry of the path may now lead into the project.
            command = [sys.executable, "-I", "-c", _HELPER, *filter(os.path.isabs, sys.path)]
            self._helper = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
            assert self._helper.stdin
            with self._helper.stdin as stream:
                stream.write(msgpack.encode(contents))

    def close(self) -> None:
        if helper := self._helper:
            with helper:
                helper.kill()
        self._helper = None

    def findings(self) -> Iterator[Finding]:
        """Yield one finding for all of the program's, since a Python 2 project may have hundreds."""
        self._parse_the_rest()
        faults: dict[Origin, str] = {}
        for file, key in self._files:
            line, _, reason = self._errors[key].decode(errors="replace").partition(" ")
            if line.isdecimal() and file.side:
                message = f"It could not be read as Python 3: {reason}."
                yield Finding("code-unread", "note", message, origin=Origin(file.path, int(line)), side_file=file.path)
            elif line.isdecimal():
                faults[Origin(file.path, int(line))] = reason
        if faults:
            paths = [origin.path for origin in faults]
            if len(paths) > MOST_NAMED + 1:
                paths[MOST_NAMED:] = [f"{len(paths) - MOST_NAMED} more files"]
            message = f"{listed(paths)} could not be read as Python 3, so not all of the project's code was checked."
            details = tuple(f"{origin}: {reason}" for origin, reason in faults.items())
            yield Finding("code-unread", "warning", message, origin=next(iter(faults)), details=details)

    @cached_property
    def _errors(self) -> dict[str, bytes]:
        return dict(self._store.get_many("link-parses", [key for _, key in self._files]))

    def _unparsed(self) -> dict[str, bytes]:
        return {key: file.content for file, key in self._files if key not in self._errors}

    def _parse_the_rest(self) -> None:
        if self._helper and self._helper.stdout:
            with suppress(DecodeError):
                self._keep(msgpack.decode(self._helper.stdout.read(), type=dict[str, bytes]))
            self.close()
        if contents := self._unparsed():
            from torchpin.linkcheck.read.syntax_errors import syntax_error

            self._keep({key: syntax_error(content) for key, content in contents.items()})

    def _keep(self, errors: Mapping[str, bytes]) -> None:
        self._errors.update(errors)
        for key, error in errors.items():
            self._store.put("link-parses", key, error)
