"""Zip and tar files, unpacked once into the cache."""

import hashlib
import lzma
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO

from imgnet.data.cache import keep_in_use, place_for, whole_folder
from imgnet.errors import ImgnetError
from imgnet.progress import Reporter

# An archive may unpack to this many times its size, or to the floor if that is more.
MAX_GROWTH = 200
GROWTH_FLOOR = 1 << 30
UTF8_NAMES = 0x800
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, RuntimeError)


def unpack(archive: Path, reporter: Reporter) -> Path:
    """The folder that holds the archive's files. A changed archive is unpacked anew."""
    status = archive.stat()
    identity = os.fsencode(f"{archive.resolve()}:{status.st_size}:{status.st_mtime_ns}")
    target = place_for("unpacked", hashlib.sha256(identity).hexdigest()[:16], reporter)
    if not target.is_dir():
        _unpack_into(target, archive, reporter)
    keep_in_use(target, target.stat().st_ino)
    return target


def _unpack_into(target: Path, archive: Path, reporter: Reporter) -> None:
    status = archive.stat()
    reporter.start("unpacking", 0, status.st_size)
    try:
        with archive.open("rb") as file, whole_folder(target, 0o700) as folder:
            room = max(GROWTH_FLOOR, MAX_GROWTH * status.st_size)
            _check_room(room - _declared_size(file), archive)
            links: dict[str, str] = {}
            for count, (name, size, content) in enumerate(_members(file, links)):
                _check_room(room - size, archive)
                # A hard link claims no size, and an empty file still takes a block.
                room -= max(_write_member(folder, name, content, archive), 4096)
                if count % 256 == 0:
                    reporter.advance(file.tell())
            _add_links(folder.resolve(), links)
    except DAMAGE as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise ImgnetError(f"{archive} is not a folder, or a whole zip or tar archive ({cause}).") from None
    finally:
        reporter.finish()


def _check_room(room: int, archive: Path) -> None:
    if room < 0:
        raise ImgnetError(f"{archive} grows over {MAX_GROWTH} times.\nIf you trust it, unpack it yourself.")


def _is_zip(file: IO[bytes]) -> bool:
    return os.pread(file.fileno(), 4, 0) in (b"PK\3\4", b"PK\5\6")


def _declared_size(file: IO[bytes]) -> int:
    """A zip file says it at once; a tar file, only member by member."""
    if not _is_zip(file):
        return 0
    with zipfile.ZipFile(file) as zipped:
        return sum(entry.file_size for entry in zipped.infolist())


def _members(file: IO[bytes], links: dict[str, str]) -> Iterator[tuple[str, int, IO[bytes]]]:
    """The plain files. Symbolic links go into `links`."""
    if _is_zip(file):
        with zipfile.ZipFile(file) as zipped:
            for entry in zipped.infolist():
                if not entry.filename.endswith(("/", "\\")):
                    # Names not marked as UTF-8 keep their bytes: macOS writes UTF-8 without the mark.
                    raw = entry.filename.encode(
                        "utf-8" if entry.flag_bits & UTF8_NAMES else "cp437", "replace"
                    )
                    yield os.fsdecode(raw).replace("\\", "/"), entry.file_size, zipped.open(entry)
        return
    with tarfile.open(fileobj=file) as tar:
        for member in tar:
            if (member.isfile() or member.islnk()) and (content := tar.extractfile(member)):
                yield member.name, member.size, content
            elif member.issym():
                links[member.name] = member.linkname


def _add_links(folder: Path, links: dict[str, str]) -> None:
    """Only those that stay inside, and last, so that no file is ever written through one."""
    for name, target in links.items():
        with suppress(OSError, RuntimeError):  # its name is taken, or it is part of a loop
            link = (folder / name.lstrip("/")).parent.resolve() / PurePosixPath(name).name
            if link.parent.is_relative_to(folder) and (
                place := (link.parent / target).resolve()
            ).is_relative_to(folder):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(os.path.relpath(place, link.parent))


def _write_member(folder: Path, name: str, content: IO[bytes], archive: Path) -> int:
    parts = PurePosixPath(name.lstrip("/")).parts
    if ".." in parts:
        raise ImgnetError(f"{archive} holds {name}, which would land outside its folder.")
    path = folder.joinpath(*parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    with content, path.open("wb") as file:
        shutil.copyfileobj(content, file)
        return file.tell()
