"""Tiny shared libraries, made without a compiler. They can be read, not loaded."""

import struct
from collections.abc import Mapping


class _Area(bytearray):
    def add(self, content, align=8):
        self += bytes(-len(self) % align)
        self += content
        return len(self) - len(content)

    def text(self, name):
        return self.add(_encoded(name) + b"\0", align=1)


def _encoded(text):
    return text if isinstance(text, bytes) else text.encode()


def elf(
    *,
    needed=(),
    imports=(),
    exports=(),
    soname=None,
    search_path=(),
    versions=None,
    executable_stack=False,
    strings=(),
    weak_imports=(),
    sections=None,
):
    """An x86-64 library. `strings` go into its data, and `sections` (name to bytes) before its dynamic tables."""
    names = _Area(b"\0")
    symbols = [(0, 0, 0)]
    for group, info, section in ((imports, 0x12, 0), (weak_imports, 0x22, 0), (exports, 0x12, 1)):
        symbols += [(names.text(name), info, section) for name in group]
    tags = [(1, names.text(name)) for name in needed]
    if soname:
        tags.append((14, names.text(soname)))
    if search_path:
        tags.append((29, names.text(":".join(search_path))))

    file = _Area(64 + 3 * 56)
    headers = [("", 0, 0, 0, 0, 0)]

    def section(name, kind, content, link=0, entry_size=0):
        headers.append((name, kind, file.add(content), len(content), link, entry_size))
        return headers[-1][2]

    section(".rodata", 1, b"".join(_encoded(text) + b"\0" for text in strings))
    for name, content in (sections or {}).items():
        section(name, 1, content)
    if versions:
        tags += [(0x6FFFFFFE, file.add(_version_needs(versions, names))), (0x6FFFFFFF, len(versions))]
    names_index = len(headers)
    tags += [(5, section(".dynstr", 3, names)), (10, len(names))]
    table = b"".join(struct.pack("<IBxH16x", *symbol) for symbol in symbols)
    tags += [(6, section(".dynsym", 11, table, names_index, 24)), (11, 24)]
    tags += [(4, file.add(struct.pack("<II", 1, len(symbols)) + bytes(4 + 4 * len(symbols)))), (0, 0)]
    dynamic = section(".dynamic", 6, b"".join(struct.pack("<QQ", *tag) for tag in tags), names_index, 16)

    titles = _Area()
    title = {name: titles.text(name) for name in [*(header[0] for header in headers), ".shstrtab"]}
    section(".shstrtab", 3, titles)
    rows = [struct.pack("<II8xQQQI12xQ", title[name], kind, at, at, *rest) for name, kind, at, *rest in headers]
    sections_at = file.add(b"".join(rows))
    segments = [(1, 6, 0, len(file)), (2, 6, dynamic, 16 * len(tags)), (0x6474E551, 7 if executable_stack else 6, 0, 0)]
    start = b"\x7fELF\2\1\1".ljust(16, b"\0")
    start += struct.pack("<HHI8xQQ4x6H", 3, 62, 1, 64, sections_at, 64, 56, 3, 64, len(rows), len(rows) - 1)
    for kind, flags, at, size in segments:
        start += struct.pack("<II6Q", kind, flags, at, at, at, size, size, 8)
    file[: len(start)] = start
    return bytes(file)


def _version_needs(versions, names):
    table = b""
    for number, (library, wanted) in enumerate(versions.items(), 1):
        step = 0 if number == len(versions) else 16 + 16 * len(wanted)
        table += struct.pack("<HHIII", 1, len(wanted), names.text(library), 16, step)
        for place, version in enumerate(wanted, 1):
            table += struct.pack("<8xII", names.text(version), 0 if place == len(wanted) else 16)
    return table


def pe(*, needed=(), imports=(), exports=(), soname=None, strings=()):
    """An x86-64 DLL. `imports` come from the first of `needed`, or are a mapping from DLL to names and ordinals."""
    by_library = dict.fromkeys(needed, ())
    if isinstance(imports, Mapping):
        by_library |= imports
    elif imports:
        by_library[needed[0]] = imports
    file = _Area(512)  # the one section lies at the same place in the file and in memory
    for text in strings:
        file.text(text)
    descriptors = b""
    for library, wanted in by_library.items():
        entries = [
            1 << 63 | name if isinstance(name, int) else file.add(b"\0\0%b\0" % name.encode()) for name in wanted
        ]
        entries_at = file.add(struct.pack(f"<{len(entries)}Q8x", *entries))
        descriptors += struct.pack("<I8xII", entries_at, file.text(library), entries_at)
    imports_at = file.add(descriptors + bytes(20))
    exports_at = 0
    if exports or soname:
        count = len(exports)
        names_at = file.add(struct.pack(f"<{count}I", *map(file.text, sorted(exports))))
        ordinals_at = file.add(struct.pack(f"<{count}H", *range(count)))
        own_name = file.text(soname) if soname else 0
        exports_at = file.add(struct.pack("<12x7I", own_name, 1, count, count, names_at, names_at, ordinals_at))
    size = len(file) - 512
    start = struct.pack("<2s58xI4sHH12xHH", b"MZ", 64, b"PE\0\0", 0x8664, 1, 240, 0x2022)
    start += struct.pack("<H106x5I112x", 0x20B, 16, exports_at, 40, imports_at, len(descriptors) + 20)
    start += struct.pack("<8s4I12xI", b".rdata", size, 512, size, 512, 0x40000040)
    file[: len(start)] = start
    return bytes(file)


def fatbin(*code):
    """For the section .nv_fatbin. `code` is such as "sm_90a" and "compute_80"."""
    entries = b""
    for name in code:
        kind, _, architecture = name.partition("_")
        flags = {"a": 1 << 20, "f": 1 << 21}.get(name[-1], 0)
        entries += struct.pack(
            "<HHIQ12xI8xQ24x", 2 if kind == "sm" else 1, 257, 64, 8, int(architecture.rstrip("af")), flags
        )
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
