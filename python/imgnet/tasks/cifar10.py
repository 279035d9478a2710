"""CIFAR-10 (Krizhevsky, Nair and Hinton): 60,000 images of 32 x 32 in ten classes."""

from pathlib import Path

from imgnet.data import archives
from imgnet.data.downloads import Download
from imgnet.data.formats import cifar, folders
from imgnet.progress import Reporter

DOWNLOAD = Download(
    "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
    "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
)


def fetch(reporter: Reporter) -> Path:
    return DOWNLOAD.fetch(reporter)


def write(folder: Path, reporter: Reporter) -> None:
    batches = archives.unpack(fetch(reporter), reporter) / "cifar-10-batches-bin"
    folders.write(folder, cifar.read(batches), cifar.CLASSES)
