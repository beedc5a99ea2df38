"""Where uv and Poetry must take each package of the torch family from, and the TOML that their tables share."""

from typing import Any, NamedTuple

from torchpin.engine.workspace import Workspace
from torchpin.index.torch.family import comes_with_torch
from torchpin.model.advice import Advice
from torchpin.report.plain import comment, one_line


class TorchSource(NamedTuple):
    name: str
    specifier: str = ""  # empty for one that only the installer can choose, or that comes by URL
    index_url: str | None = None
    url: str | None = None


def torch_sources(workspace: Workspace, advice: Advice) -> list[TorchSource]:
    flat = (workspace.torch_index or "").endswith((".html", ".htm"))  # one page of links, with no index for a build
    sources = {}
    for page in advice.sources:  # they also name what a torch from the catalogue will turn out to need
        index, _, name = page.split()[-1].rstrip("/").rpartition("/")
        sources[name] = TorchSource(name, index_url=index)
    for name, choice in advice.pins.items():
        if not comes_with_torch(choice.release):
            continue
        release, url = choice.release, choice.specifier.partition(" @ ")[2]
        if url and flat:
            sources[name] = TorchSource(name, url=url)
        elif not choice.installed:
            specifier = f"==={release.version}" if url else choice.specifier
            sources[name] = TorchSource(name, specifier, release.torch_index_url)
    for name, release in advice.releases.items():
        if release.makers_url:
            sources[name] = TorchSource(name, url=release.makers_url)
    return sorted(sources.values())


def index_name(url: str) -> str:
    return f"pytorch-{url.rstrip('/').rpartition('/')[2]}"


def index_tables(sources: list[TorchSource], **more: object) -> list[dict[str, object]]:
    urls = sorted({one_line(source.index_url) for source in sources if source.index_url})
    return [{"name": index_name(url), "url": url, **more} for url in urls]


def inline(**values: str | None) -> object:
    """An inline table of the values that are given."""
    import tomlkit

    table = tomlkit.inline_table()
    table.update({key: one_line(value) for key, value in values.items() if value})
    return table


def tool_tables(advice: Advice, tool: str, tables: dict[str, Any], remark: str = "") -> str:
    """The tables that are not empty, under `[tool.NAME]`, after a comment on what to do with them."""
    import tomlkit

    tables = {key: table for key, table in tables.items() if table}
    if not tables:
        return f"# {tool} needs no tables: there is no torch to install.\n"
    target = f" on {advice.target_name}" if advice.target_name else ""
    heading = comment(
        f"For {tool}{target}: this pins the torch family only. `torchpin advise --fix` merges all that is needed."
    )
    return f"# {heading}\n{remark}{tomlkit.dumps({'tool': {tool.lower(): tables}})}"
