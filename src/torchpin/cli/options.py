"""Gives a command the shared flags, and hands them over as one Options value."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from torchpin.model.settings import Options, TargetRequest

_Command = Callable[..., None]

# By the field of TargetRequest or Options that the flag sets; `no_NAME` turns NAME off.
TARGET = {
    "python": Annotated[str | None, Option("--python", metavar="X.Y|auto", help="The target's interpreter.")],
    "platform": Annotated[str | None, Option("--platform", metavar="SYSTEM[-ARCH]", help="linux, windows or macos.")],
    "glibc": Annotated[str | None, Option("--glibc", metavar="X.Y", help="The glibc of an older Linux target.")],
    "macos": Annotated[str | None, Option("--macos", metavar="VERSION", help="The macOS of the target, such as 14.")],
    "cuda": Annotated[str | None, Option("--cuda", metavar="X.Y", help="The CUDA version that nvidia-smi prints.")],
    "driver": Annotated[str | None, Option("--driver", metavar="VERSION", help="The NVIDIA driver's version.")],
    "rocm": Annotated[str | None, Option("--rocm", metavar="X.Y", help="The installed ROCm version.")],
    "cpu": Annotated[bool, Option("--cpu", help="The target has no GPU.")],
    "gpu": Annotated[
        list[str] | None, Option("--gpu", metavar="NAME", help="A GPU model or compute capability. Repeatable.")
    ],
    "gpus": Annotated[int | None, Option("--gpus", metavar="N", min=0, help="How many GPUs the target has.")],
    "build": Annotated[
        str | None, Option("--build", metavar="BUILD", help="Insist on one torch build, such as cu118.")
    ],
    "machine": Annotated[str | None, Option("--machine", metavar="NAME", help="A well-known machine, such as colab.")],
    "hardware_file": Annotated[
        Path | None, Option("--hardware-file", metavar="FILE", help="Saved output of nvidia-smi or collect_env.")
    ],
}
BESIDES_TARGET = {
    "target_name": Annotated[
        str | None, Option("--target", metavar="NAME", help="One named target from the settings.")
    ],
    "as_of": Annotated[
        str | None, Option("--as-of", metavar="DATE|auto", help="Ignore files uploaded on or after DATE.")
    ],
    "prefer": Annotated[
        str | None,
        Option("--prefer", metavar="newest|period|auto", help="Among releases that fit; auto: an old project's own."),
    ],
    "index_url": Annotated[str | None, Option("--index-url", metavar="URL", help="An index in place of PyPI.")],
    "torch_index": Annotated[
        str | None,
        Option("--torch-index", metavar="URL|builtin|off", help="Where torch builds come from (TORCHPIN_TORCH_INDEX)."),
    ],
    "no_project_indexes": Annotated[
        bool, Option("--no-project-indexes", help="Ignore index lines in the project's files.")
    ],
    "cert": Annotated[str | None, Option("--cert", metavar="FILE", help="Also trust the certificates in this bundle.")],
    "only_binary": Annotated[bool, Option("--only-binary", help="Take wheels only, never an sdist.")],
    "offline": Annotated[bool, Option("--offline", help="Answer from the cache alone.")],
    "advisories": Annotated[
        str | None,
        Option("--advisories", metavar="SOURCE|off", help="public, or OSV records in a folder, zip file or URL."),
    ],
    "no_rules": Annotated[bool, Option("--no-rules", help="Leave out the known incompatibilities.")],
    "no_link_check": Annotated[bool, Option("--no-link-check", help="Do not look inside the wheels.")],
    "env": Annotated[
        str | None, Option("--env", metavar="PYTHON", help="The interpreter of an installed environment.")
    ],
    "entries": Annotated[
        list[Path] | None, Option("--entry", metavar="FILE", help="Follow only the code that this script reaches.")
    ],
    "extras": Annotated[list[str] | None, Option("--extra", metavar="NAME", help="Include this extra. Repeatable.")],
    "groups": Annotated[list[str] | None, Option("--group", metavar="NAME", help="Include this group. Repeatable.")],
}


def shared_flags(*, without: Collection[str] = ()) -> Callable[[_Command], _Command]:
    """The command declares a first parameter `options`; typer sees the flags in its place."""
    shared = {name: flag for name, flag in (TARGET | BESIDES_TARGET).items() if name not in without}

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def with_options(**given: Any) -> None:
            command(_options({name: given.pop(name) for name in shared}), **given)

        own = list(inspect.signature(command).parameters.values())[1:]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        added = [inspect.Parameter(n, kind, default=_default(flag), annotation=flag) for n, flag in shared.items()]
        parameters = [*own[:1], *added, *own[1:]]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_options

    return decorate


def _default(flag: Any) -> bool | None:
    return False if flag.__origin__ is bool else None


def _options(given: dict[str, Any]) -> Options:
    values: dict[str, Any] = {
        name: tuple(v) if isinstance(v, list) else v for name, v in given.items() if v is not None
    }
    target = TargetRequest(**{name: values.pop(name) for name in TARGET if name in values})
    negated: dict[str, Any] = {name[3:]: not values.pop(name) for name in list(values) if name.startswith("no_")}
    return Options(target=target, **values, **negated)
