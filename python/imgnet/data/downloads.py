"""Checksummed downloads into the cache."""

from dataclasses import dataclass
from pathlib import Path

from imgnet.data.cache import place_for
from imgnet.errors import ImgnetError
from imgnet.progress import Reporter


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str

    def fetch(self, reporter: Reporter) -> Path:
        """The cached file. It enters the cache only whole and with the right checksum."""
        name = self.url.rpartition("/")[2]
        path = place_for("downloads", f"{self.sha256[:16]}-{name}", reporter)
        if path.is_file():
            return path
        folder = path.parent
        import pooch  # slow to import, and needed once

        pooch.get_logger().setLevel("WARNING")
        reporter.message(f"downloading {self.url}")
        downloader = pooch.HTTPDownloader(progressbar=_Bar(reporter), chunk_size=1 << 18, timeout=30)
        try:
            return Path(pooch.retrieve(self.url, self.sha256, path.name, folder, downloader=downloader))
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if "hash of downloaded file" in str(error) else error
            raise ImgnetError(
                f"cannot download {self.url} to {folder}: {cause}\n"
                f"Fetch it by hand and pass the file as the data: imgnet train path/to/{name}"
            ) from None
        finally:
            reporter.finish()


class _Bar:
    """The part of tqdm's interface that pooch calls."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._done = 0
        self.total = 0

    def update(self, count: int) -> None:
        if self._done == 0:
            self._reporter.start("downloading", 0, self.total)
        self._done += count
        self._reporter.advance(min(self._done, self.total))

    def reset(self) -> None:
        pass

    def close(self) -> None:
        pass
