"""Dogs vs Cats: 25,000 photos from Microsoft Research's Asirra set."""

import shutil
from pathlib import Path

from imgnet.data import archives
from imgnet.data.downloads import Download
from imgnet.progress import Reporter

DOWNLOAD = Download(
    "https://download.microsoft.com/download/3/E/1/3E1C3F21-ECDB-4869-8368-6DEBA77B919F/kagglecatsanddogs_5340.zip",
    "b7974bd00a84a99921f36ee4403f089853777b5ae8d151c76a86e64900334af9",
)


def fetch(reporter: Reporter) -> Path:
    return DOWNLOAD.fetch(reporter)


def write(folder: Path, reporter: Reporter) -> None:
    shutil.copytree(archives.unpack(fetch(reporter), reporter), folder, dirs_exist_ok=True)
