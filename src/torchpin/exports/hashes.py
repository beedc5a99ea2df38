"""Finds the files of an answer, with their hashes."""

from urllib.parse import unquote

from torchpin.engine.workspace import Workspace
from torchpin.index.torch.family import BUILTIN
from torchpin.model.advice import Advice
from torchpin.model.errors import IndexUnavailable, InputError
from torchpin.model.release import DistFile
from torchpin.text import listed


def hashed_files(workspace: Workspace, advice: Advice, hint: str) -> dict[str, list[DistFile]]:
    """The files with a hash of every pin that is to be installed, the chosen one first.

    A chosen file whose index lists no hash is downloaded for it. Raises with `hint` for a build from the catalogue.
    """
    releases = [choice.release for choice in advice.pins.values() if not choice.installed]
    if catalogued := [str(release) for release in releases if release.torch_index_url and not release.file]:
        fault = f"no hash is known for {listed(catalogued)}: torchpin's catalogue has none"
        if workspace.torch_index != BUILTIN:
            raise IndexUnavailable(f"The torch index could not be read, so {fault}.")
        raise InputError(fault, hint=f"Ask the torch index or a mirror of it with --torch-index URL. {hint}")
    if unlisted := [str(release) for release in releases if release.unlisted]:
        raise InputError(f"no hash is known for {listed(unlisted)}, which no index has", hint=hint)
    index = workspace.index(advice.target)
    chosen = {release.name: release.file for release in releases if release.file}
    outside = {release.name: release.makers_url for release in releases if release.makers_url}
    chosen |= {name: DistFile(unquote(url.rpartition("/")[2]), url) for name, url in outside.items()}
    unhashed = {name: file for name, file in chosen.items() if not file.sha256}
    chosen |= zip(unhashed, index.base.packages.downloads.with_hashes(list(unhashed.values())), strict=True)
    listed_files = {name: index.files(advice.pins[name].release) for name in chosen if name not in outside}
    return {
        name: [file, *(f for f in listed_files.get(name, ()) if f.filename != file.filename and f.sha256)]
        for name, file in chosen.items()
    }


def with_unchecked_needs(advice: Advice) -> list[str]:
    """The pins whose own requirements could not be read."""
    named = {finding.packages[0] for finding in advice.findings if finding.id == "unchecked" and finding.packages}
    return sorted(named & advice.pins.keys())
