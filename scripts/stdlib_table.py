"""Regenerates constraints_db/imports-stdlib.toml by asking real interpreters what they have.

    python scripts/stdlib_table.py /path/to/python3.6 ... /path/to/python3.14

Give one interpreter for each minor version, with no gaps.
"""

import json
import subprocess
import sys
from pathlib import Path

TABLE = Path(__file__).parents[1] / "constraints_db" / "imports-stdlib.toml"

# Runs on every version. With a list of names on standard input, it says which of them resolve.
SURVEY = r"""
import importlib, json, os, pkgutil, sys, sysconfig, warnings
warnings.simplefilter("ignore")
asked = json.load(sys.stdin)
NEVER_IMPORT = {"antigravity", "this", "idlelib", "test", "turtledemo", "lib2to3", "ensurepip", "tkinter", "turtle"}
def below(folder, prefix):
    for _, name, is_package in pkgutil.iter_modules([folder]):
        if name.isidentifier() and not (prefix and (name.startswith("_") or name in ("test", "tests"))):
            yield prefix + name
            if is_package and name not in NEVER_IMPORT and name != "encodings":
                yield from below(os.path.join(folder, name), prefix + name + ".")
root = sysconfig.get_path("stdlib")
modules = {*below(root, ""), *below(os.path.join(root, "lib-dynload"), ""), *sys.builtin_module_names}
modules |= set(getattr(sys, "stdlib_module_names", ()))
names = {}
for name in sorted(modules | set(asked)):  # some modules, such as collections.abc, have no file in some versions
    if name not in NEVER_IMPORT and (not name.startswith("_") or name == "__future__"):
        try:
            module = importlib.import_module(name)
        except Exception:
            continue
        modules.add(name)
        names[name] = [word for word in asked.get(name, dir(module)) if hasattr(module, word) and word[0] != "_"]
json.dump({"minor": sys.version_info[1], "modules": sorted(modules), "names": names}, sys.stdout)
"""

# What these offer depends on how and where the interpreter was built.
BUILD_DEPENDENT = {
    *("curses", "errno", "fcntl", "mmap", "os", "posix", "readline", "resource", "select", "signal", "socket"),
    *("sqlite3", "ssl", "sys", "syslog", "termios", "time", "tty", "ctypes", "locale", "pyexpat", "hashlib"),
}
# But every build of a version has these of their names, or none does.
IN_EVERY_BUILD = {"locale.format", "ssl.match_hostname", "ssl.wrap_socket", "sys.setcheckinterval", "time.clock"}


def survey(python: str, asked: dict[str, list[str]]) -> dict:
    done = subprocess.run([python, "-I", "-S", "-c", SURVEY], input=json.dumps(asked), capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{python}: {done.stderr}")
    return json.loads(done.stdout)


def span(minors: list[int], known: list[int]) -> str:
    """`"3.8-"`, `"-3.11"`, or `"-"` for all. A gap is bridged: it is more likely a build's than a version's."""
    first = f"3.{minors[0]}" if minors[0] > known[0] else ""
    last = f"3.{minors[-1]}" if minors[-1] < known[-1] else ""
    return f"{first}-{last}"


def main(pythons: list[str]) -> None:
    every_name: dict[str, set[str]] = {}
    for python in pythons:
        for module, names in survey(python, {})["names"].items():
            every_name.setdefault(module, set()).update(names)
    # Asked again, because dir() leaves out deprecated names that still resolve.
    asked = {module: sorted(names) for module, names in every_name.items()}
    surveys = sorted((survey(python, asked) for python in pythons), key=lambda found: found["minor"])
    known = [found["minor"] for found in surveys]
    modules = sorted({module for found in surveys for module in found["modules"]})
    listed = next(found for found in surveys if found["minor"] == 10)  # the first to name other platforms' modules
    linux_only = {module for found in surveys if found["minor"] < 10 for module in found["modules"]}

    lines = ["# Written by scripts/stdlib_table.py. Each value is the first and the last Python that has the thing."]
    lines += [f'newest = "3.{known[-1]}"', "", "[modules]"]
    for module in modules:
        minors = [found["minor"] for found in surveys if module in found["modules"]]
        if module.startswith("_") or (module in listed["modules"] and module not in {*linux_only, *listed["names"]}):
            minors = [known[0], known[-1] if module.startswith("_") else minors[-1]]
        if "." not in module or span(minors, known) != "-":
            lines.append(f'"{module}" = "{span(minors, known)}"')
    lines += ["", "# Only the names that some version of their module lacks.", "[names]"]
    for module, names in sorted(asked.items()):
        if module.partition(".")[0] in BUILD_DEPENDENT:
            names = [name for name in names if f"{module}.{name}" in IN_EVERY_BUILD]
        having = [found for found in surveys if module in found["names"]]
        by_span: dict[str, list[str]] = {}
        for name in names:
            minors = [found["minor"] for found in having if name in found["names"][module]]
            if minors and f"{module}.{name}" not in modules:
                by_span.setdefault(span(minors, [found["minor"] for found in having]), []).append(name)
        entries = [f'"{key}" = "{" ".join(words)}"' for key, words in sorted(by_span.items()) if key != "-"]
        if entries:
            lines.append(f'"{module}" = {{ {", ".join(entries)} }}')
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
