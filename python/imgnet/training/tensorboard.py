"""Each epoch's figures as TensorBoard's events."""

from pathlib import Path

from imgnet.errors import ImgnetError
from imgnet.progress import Relay, Reporter
from imgnet.report.run_files import read_history


class TensorBoardRelay(Relay):
    def __init__(self, inner: Reporter) -> None:
        super().__init__(inner)
        try:
            from torch.utils.tensorboard import SummaryWriter
        except ImportError:
            raise ImgnetError("--tensorboard needs its package.\nRun `pip install tensorboard`.") from None
        self._open = SummaryWriter
        self._writer: SummaryWriter | None = None
        self._written = 0

    def history_written(self, run_folder: Path) -> None:
        if self._writer is None:  # a resumed run's events replace the earlier ones
            self._writer = self._open(str(run_folder / "tensorboard"), purge_step=0)
        for row in read_history(run_folder)[self._written :]:
            for name, value in row.items():
                if name != "epoch" and value is not None:
                    self._writer.add_scalar(name.replace("_", "/", 1), value, self._written)
            self._written += 1
        self._writer.flush()

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()
