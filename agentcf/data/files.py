"""A file's bytes, decompressed and within the stated limits."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from bs4.dammit import UnicodeDammit

from agentcf.errors import AgentCFError

MAX_BYTES = 8 * 2**30
MAX_EXPANSION = 500
MAX_LINE_BYTES = 16 * 2**20
MAX_FIELD_BYTES = 2**20

File = Path | zipfile.Path
_OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def bare_name(file: File) -> str:
    """The file's name in lower case, less any suffix for compression."""
    name = file.name.lower()
    return Path(name).stem if Path(name).suffix in _OPENERS else name


def check_size(file: File, stored: int, expanded: int) -> None:
    if expanded > MAX_BYTES:
        raise AgentCFError(f"{file}: more than the limit of {MAX_BYTES >> 30} GiB. Export a part of it.")
    if expanded > max(64 * 2**20, MAX_EXPANSION * stored):
        raise AgentCFError(
            f"{file}: expands to over {MAX_EXPANSION} times its size, the limit for compressed files. "
            "If it is sound, decompress it first."
        )


def read_bytes(file: File) -> bytes:
    try:
        if isinstance(file, Path):
            stored = size = file.stat().st_size
        else:
            member = file.root.getinfo(file.at)
            stored, size = member.compress_size, member.file_size
        check_size(file, stored, size)
        opener = _OPENERS.get(Path(file.name).suffix.lower())
        if not opener:
            return file.read_bytes()
        content = bytearray()
        with file.open("rb") as packed, opener(packed) as stream:
            while chunk := stream.read(2**24):
                content += chunk
                check_size(file, stored, len(content))
        return bytes(content)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise AgentCFError(f"{file}: cannot be read ({error}). Copy or download it again.") from error


def read_utf8(file: File) -> bytes:
    """The file's text as UTF-8, with no byte order mark."""
    content = read_bytes(file)
    if not content.isascii():
        content = (UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or "").encode()
    if content[:4096].count(0) > 8:
        raise AgentCFError(f"{file}: this is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    if b"\r" in content[:65536] and b"\r\n" not in content[:65537]:
        content = content.replace(b"\r", b"\n")
    start = 0
    while len(content) - start > MAX_LINE_BYTES:
        end = content.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)
        if end < 0:
            line = content.count(b"\n", 0, start) + 1
            raise AgentCFError(f"{file}, line {line}: longer than the limit of {MAX_LINE_BYTES >> 20} MiB.")
        start = end + 1
    return content
