"""What compiled code needs of the operating system."""

import re
from dataclasses import replace

from torchpin.binarycheck.defects import GLIBC_WITHOUT_EXECUTABLE_STACKS
from torchpin.binarycheck.known import sonames
from torchpin.binarycheck.wording import readable
from torchpin.commands.diagnose.compiled.case import GIVE_VERSIONS, Case, Cause, Search
from torchpin.commands.diagnose.compiled.installs import rebuild
from torchpin.engine.builds.table import build_table
from torchpin.model.diagnosis import Fix
from torchpin.model.incompatibility import Term
from torchpin.model.versions import Versions
from torchpin.target.hardware.data import numbers

_BUNDLED = re.compile(r"-[0-9a-f]{8}\.")  # as auditwheel renames what it copies into a wheel
_CONDA = re.compile(r"conda|mamba(?:forge)?/|miniforge")


def system_library(case: Case) -> Cause:
    name = case.symptom.name
    if _BUNDLED.search(name):
        message = f"{case.subject} needs {name}, which its own wheel brought and which is gone."
        return Cause(case.finding("binary-library", message, case.culprit), _reinstall(case))
    seen = case.seen("library")
    case = case.blaming(seen)
    # The loader names only the first of those that are missing.
    packages = [package for each in (name, *(seen.names if seen else ())) if (package := sonames.apt_package(each))]
    for entry in build_table()["system"]:
        if sonames.apt_package(name) in entry["apt"] and not case.suspects.isdisjoint(entry["names"]):
            packages += entry["apt"]
    message = f"{case.subject} needs {name}, which the system does not have."
    if not packages:
        ways = ["Install the system package that has it, or add its folder to LD_LIBRARY_PATH."]
        fix = case.shell("apt-file", "search", name) if case.target.system == "linux" else None
        return Cause(case.finding("binary-library", message, case.culprit, ways=ways), fix)
    finding = case.finding("binary-library", message, case.culprit, ways=["The command is for Debian and Ubuntu."])
    return Cause(finding, case.shell("apt-get", "install", *dict.fromkeys(packages)))


def unknown_symbol(case: Case) -> Cause:
    needs = f"{case.subject} needs {readable(case.symptom.name)}"
    if re.match(r"_?Py[A-Z_]", case.symptom.name):
        finding = case.finding("binary-symbol", f"{needs}, so it was compiled for another Python.", case.culprit)
        return Cause(finding, rebuild(case) or _reinstall(case))
    message = f"{needs}, and was built against another version of the library that should have it."
    ways = ["`ldd` on the file shows which libraries are loaded; one may come from LD_LIBRARY_PATH or conda."]
    return Cause(case.finding("binary-symbol", message, case.culprit, ways=ways), rebuild(case), is_sure=False)


def old_glibc(case: Case) -> Cause:
    needed, known = case.symptom.name, case.target.glibc
    known = known if known and numbers(known) < numbers(needed) else None  # or else it is another machine's
    target = replace(case.target, glibc=known or f"2.{numbers(needed)[1] - 1}")
    seen = case.seen("glibc", target=target)
    case = case.blaming(seen)
    message = f"{case.subject} needs glibc {needed}, and the system has {known or 'an older one'}."
    ways = ["Use a newer system or a container, an older release of the package, or one compiled on this machine."]
    ways += [] if known else ["Give --glibc, as `ldd --version` prints it."]
    ways += [] if case.version(case.culprit) else [GIVE_VERSIONS]
    finding = case.finding("binary-glibc", message, case.culprit, ways=ways)
    if (fix := rebuild(case)) or not (case.culprit and (version := case.version(case.culprit))):
        return Cause(finding, fix)
    # A later release does not go back to an older glibc.
    older = case.pip(f"{case.culprit}<{version.public}")
    return Cause(finding, older, Search(target, [(Term(case.culprit, Versions(f">={version.public}")),)], seen))


def old_libstdcxx(case: Case) -> Cause:
    message = f"{case.subject} needs {case.symptom.name}, and the libstdc++ that was loaded is older."
    if _CONDA.search(case.symptom.line):
        fix = case.shell("conda", "install", "-c", "conda-forge", "libstdcxx-ng")
        ways = ["If the system's copy is still loaded first, put the environment's lib folder on LD_LIBRARY_PATH."]
    else:
        fix = rebuild(case) or case.shell("apt-get", "install", "--only-upgrade", "libstdc++6")
        ways = ["It comes with GCC. If the system has no newer one, use a container or a conda environment."]
    return Cause(case.finding("binary-glibc", message, case.culprit, ways=ways), fix)


def executable_stack(case: Case) -> Cause:
    target = replace(case.target, glibc="{}.{}".format(*GLIBC_WITHOUT_EXECUTABLE_STACKS))
    seen = case.seen("stack", target=target)
    case = case.blaming(seen)
    message = f"{case.subject} asks for an executable stack, which glibc refuses from {target.glibc} on, as WSL 1 does."
    file = case.symptom.file
    if case.disk and not file.startswith("/"):
        file = next(iter(case.disk.holders(f"*/{file}").values()), file)
    ways = [f"Take a later release, or run `patchelf --clear-execstack` on {file}."]
    fix = case.shell("patchelf", "--clear-execstack", file)
    if case.culprit and not file.startswith("/"):
        fix = case.pip("--upgrade", case.culprit)
    return Cause(
        case.finding("binary-stack", message, case.culprit, ways=ways), fix, Search(target, seen=seen) if seen else None
    )


def _reinstall(case: Case) -> Fix | None:
    version = case.version(case.culprit)
    wanted = f"{case.culprit}=={version}" if version else case.culprit
    return case.pip("--force-reinstall", "--no-deps", wanted) if wanted else None
