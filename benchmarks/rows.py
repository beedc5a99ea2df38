"""What is compared with what, and the target for each comparison."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import projects
import tools
from servers import GeneratedIndex, package_name
from tools import Job

INPUTS = Path(__file__).resolve().parent / "inputs"
NAMES = ("typical", "old-torch", "deep-backtrack", "unsolvable")
PACKAGES, RULES = 950, 5000
MB = 1_000_000
FIRST_RELEASE = "939b762"

_RULE = """format = 1
id = "{id}"
kind = "removed-name"
summary = "{first} before {bound} calls a function that {second} 10 removed."
sources = ["https://example.org/{id}"]

[when]
packages = {{ {first} = "<{bound}", {second} = ">=10" }}

[symptom]
error = "AttributeError: module '{second}' has no attribute 'old'"

[evidence]
level = "reported"
"""


class Side(NamedTuple):
    label: str
    jobs: Sequence[Job]  # they run one after another on one cache, and their costs add up
    index: GeneratedIndex | None = None  # None: the real one


class Row(NamedTuple):
    """The first side is torchpin, and the targets compare it with the second. Any others are only shown."""

    sides: list[Side]
    warm: bool
    wall_ratio: float | None = None
    cpu_ratio: float | None = None
    memory_ratio: float | None = None
    most_memory: int | None = None
    most_requests: int | None = None
    most_bytes: int | None = None
    most_spread: float | None = None  # CPU time of the slowest job over that of the median one
    slow: bool = False  # it takes minutes, so it is neither repeated nor counted


_Rows = dict[str, Callable[[], Row]]


def against(row: Row, commit: str, home: Path) -> Row:
    """Compares torchpin with an earlier commit instead. A target for a ratio holds only against its own peer."""
    ours, theirs = row.sides[0], _earlier(row.sides[0], commit, home)
    if row.sides[1].label == theirs.label:
        return row
    return row._replace(sides=[ours, theirs], wall_ratio=None, cpu_ratio=None, memory_ratio=None)


def _side(job: Job, index: GeneratedIndex | None = None) -> Side:
    return Side(job.label, [job], index)


def _earlier(side: Side, commit: str, home: Path) -> Side:
    return Side(f"commit {commit}", [tools.at_commit(job, commit, home) for job in side.jobs], side.index)


def all_rows(
    home: Path, python: str, index_url: str, repositories: Sequence[Path], *, pip_compile_everywhere: bool
) -> _Rows:
    """Rows are made on demand, since generating an index takes seconds."""
    return _resolver_rows(home, python, pip_compile_everywhere) | _real_rows(home, index_url, repositories)


def _real_rows(home: Path, index_url: str, repositories: Sequence[Path]) -> _Rows:
    """A real stack, and projects that have code."""

    def project(label: str, make: Callable[[Path], None], *flags: str, edited: str | None = None) -> Side:
        folder = home / "projects" / label

        def prepare() -> None:
            make(folder)
            if edited:
                projects.edit(folder / edited)

        return _side(
            tools.torchpin(folder, "--cpu", "--no-project-indexes", *flags, label=label)._replace(prepare=prepare)
        )

    def with_first_release(side: Side) -> list[Side]:
        return [side, _earlier(side, FIRST_RELEASE, home)]

    large, tenth = partial(projects.large, index_url=index_url), partial(projects.large, index_url=index_url, one_in=10)
    llm = with_first_release(_side(tools.torchpin(INPUTS / "llm.txt")))
    sizes = [project("transformers", large), project("a tenth of it", tenth)]
    unlinked = project("transformers", large, "--no-link-check")
    small_edit = [
        project("example, edited", projects.example, edited=projects.EXAMPLE_FILE),
        project("example", projects.example),
    ]
    large_edit = [project("transformers, edited", large, "--no-link-check", edited=projects.LARGE_FILE), unlinked]
    rows = {
        "llm-cold": Row(llm, False, cpu_ratio=1 / 3, slow=True),
        "large-warm": Row(with_first_release(unlinked), True, cpu_ratio=1 / 10, slow=True),
        "large-cold": Row(sizes, False, cpu_ratio=10, memory_ratio=10, most_memory=600 * MB, slow=True),
        "edit-small": Row(small_edit, True, cpu_ratio=2),
        "edit-large": Row(large_edit, True, cpu_ratio=2, slow=True),
    }
    if repositories:
        sides = with_first_release(Side("torchpin", [tools.repository(folder) for folder in repositories]))
        rows["repositories"] = Row(sides, False, cpu_ratio=1 / 3, most_spread=10, slow=True)
    return {name: partial(rows.__getitem__, name) for name in rows}


def _resolver_rows(home: Path, python: str, pip_compile_everywhere: bool) -> _Rows:
    """Lists of requirements, against other resolvers or a smaller input."""
    generated = cache(GeneratedIndex)
    typical, unsolvable = INPUTS / "typical.txt", INPUTS / "unsolvable.txt"

    def cold(name: str) -> Row:
        source, solvable = INPUTS / f"{name}.txt", name != "unsolvable"
        jobs = [tools.torchpin(source, "--no-link-check", solvable=solvable), tools.uv(source, solvable=solvable)]
        if pip_compile_everywhere:
            jobs.append(tools.pip_compile(source, python, home, solvable=solvable))
        return Row(list(map(_side, jobs)), False, 1.5, most_memory=300 * MB)

    def cold_full() -> Row:
        sides = [_side(tools.torchpin(typical)), _side(tools.pip_compile(typical, python, home))]
        return Row(sides, False, 0.5, most_memory=600 * MB, most_bytes=150 * MB)

    def warm(source: Path, ratio: float) -> Row:
        solvable = source != unsolvable
        jobs = [tools.torchpin(source, solvable=solvable), tools.uv(source, "--offline", solvable=solvable)]
        return Row(list(map(_side, jobs)), True, ratio, most_memory=600 * MB, most_requests=0 if solvable else None)

    def start(flag: str) -> Row:
        ours = tools.plain(f"torchpin {flag}", [tools.program("torchpin"), flag])
        return Row([_side(ours), _side(tools.empty_typer())], True, 1.3)

    def packages(is_warm: bool) -> Row:
        source = _project(home, 0)
        sides = [
            _side(tools.torchpin(source, label=f"{size} packages"), generated(size))
            for size in (PACKAGES, PACKAGES // 10)
        ]
        sides.append(_side(tools.uv(source, *["--offline"] * is_warm), generated(PACKAGES)))
        if pip_compile_everywhere and not is_warm:
            sides.append(_side(tools.pip_compile(source, python, home), generated(PACKAGES)))
        return Row(sides, is_warm, 10, memory_ratio=10)

    def rules(is_warm: bool) -> Row:
        jobs = [tools.torchpin(_project(home, count), label=f"{count:,} rules") for count in (RULES, RULES // 10)]
        return Row([_side(job, generated(PACKAGES // 10)) for job in jobs], is_warm, 10, memory_ratio=10)

    return {
        **{f"cold-{name}": partial(cold, name) for name in NAMES},
        "cold-link-check": cold_full,
        "warm-typical": partial(warm, typical, 5),
        "warm-unsolvable": partial(warm, unsolvable, 20),
        "start-help": partial(start, "--help"),
        "start-version": partial(start, "--version"),
        "packages-cold": partial(packages, False),
        "packages-warm": partial(packages, True),
        "rules-cold": partial(rules, False),
        "rules-warm": partial(rules, True),
    }


@cache
def _project(home: Path, rule_count: int) -> Path:
    """The requirements file of a project whose own rules are all about packages that it installs."""
    folder = home / f"project-{rule_count}"
    (folder / "rules").mkdir(parents=True)
    size = PACKAGES // 10
    for number in range(rule_count):
        first, second = package_name(number % size), package_name((number + 1 + number // size) % size)
        rule = _RULE.format(id=f"generated-{number}", first=first, second=second, bound=2 + number % 12)
        (folder / "rules" / f"generated-{number}.toml").write_text(rule, encoding="utf-8")
    (folder / "torchpin.toml").write_text('rule-folders = ["rules"]\n', encoding="utf-8")
    (folder / "requirements.txt").write_text(f"{package_name(0)}\n", encoding="utf-8")
    return folder / "requirements.txt"
