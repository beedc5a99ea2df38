"""`torchpin install`: makes an environment from the advice, and tries it as `verify` does."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from packaging.version import Version

from torchpin.commands.verify.installing import install_advice
from torchpin.commands.verify.run import advice_for_this_machine, not_installed, try_environment
from torchpin.commands.verify.scratch import InstallFailed, ScratchEnvironment
from torchpin.engine.workspace import Workspace
from torchpin.model.advice import Advice
from torchpin.model.diagnosis import Verification
from torchpin.model.errors import InputError

_UNFINISHED = "torchpin-unfinished"  # lies in an environment from its creation until everything is installed


def install(
    workspace: Workspace,
    folder: Path,
    *,
    seconds: float,
    confirm: Callable[[str], bool],
    tell: Callable[[str], object] = lambda news: None,
) -> Verification:
    """Writes only inside `folder`. `confirm` is asked before an environment that somebody may use is changed.

    `tell` hears of each stage, and each line of the installer's. Raises InputError if the folder cannot be used.
    """
    _refuse_other_folders(folder)
    advice = advice_for_this_machine(workspace)
    if advice.status != "resolved":
        return Verification(advice.status, advice, findings=advice.findings)

    environment = ScratchEnvironment(folder, advice.target.python, may_download=True)
    unfinished = environment.folder / _UNFINISHED
    found = environment.python_minor()
    fits = found == advice.target.python_minor
    if fits and _is_complete(environment, advice) and not unfinished.exists():
        tell(f"{folder} has all {len(advice.pins)} pins already. Trying them, which runs their code.")
        return try_environment(workspace, advice, environment, seconds)

    if environment.exists() and not unfinished.exists():
        python = f"has Python {found}" if found else "has no Python that works"
        replacing = f"{folder} {python}. Delete it, and make one with Python {advice.target.python_minor}?"
        if not confirm(f"{folder} exists. Install the advice into it?" if fits else replacing):
            raise InputError(f"{folder} was left as it is", hint="--yes changes it, and --venv DIR makes another.")
    tell(f"Installing {len(advice.pins)} packages in {folder}. This runs their code.")
    try:
        if not fits:
            environment.create()
            unfinished.touch()
        install_advice(workspace, advice, environment, with_project=True, tell=tell)
    except InstallFailed as error:
        return not_installed(workspace, advice, error)
    unfinished.unlink(missing_ok=True)
    tell("Trying the project's imports.")
    return try_environment(workspace, advice, environment, seconds)


def activation(folder: str) -> list[str]:
    """The words of the command that activates it, for PowerShell on Windows and else for a POSIX shell."""
    return [os.path.join(".", folder, "Scripts", "activate")] if os.name == "nt" else [".", f"{folder}/bin/activate"]


def _refuse_other_folders(folder: Path) -> None:
    hint = "Name another with --venv."
    if folder.resolve() == Path(sys.prefix).resolve():
        raise InputError(f"{folder} is the environment that torchpin itself runs in", hint=hint)
    is_empty = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not (is_empty or (folder / "pyvenv.cfg").is_file()):
        raise InputError(f"{folder} exists and is not a virtual environment", hint=hint)


def _is_complete(environment: ScratchEnvironment, advice: Advice) -> bool:
    """What a git or path requirement would install cannot be told from outside."""
    installed = environment.installed()
    for step in advice.build_steps:
        if step.wheel and step.package in installed:  # a prebuilt wheel may add a label to the pinned version
            installed[step.package] = Version(installed[step.package].public)
    pinned = all(installed.get(name) == release.version for name, release in advice.releases.items())
    return pinned and not advice.unchecked
