"""The obvious PyTorch script for each of imgnet's jobs, with the ConvNet at 55 pixels."""

import argparse
import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import nn

SIZE, WORKERS, RATES = 55, 2, (1e-3, 2e-3)


class Photos(torch.utils.data.Dataset[tuple[torch.Tensor, int]]):
    def __init__(self, files: list[Path], size: int = SIZE, draft: bool = False) -> None:
        self.files, self.size, self.draft = files, size, draft
        self.classes = sorted({file.parent.name for file in files})

    def __len__(self) -> int:
        return len(self.files)

    def picture(self, index: int) -> np.ndarray:
        with Image.open(self.files[index]) as image:
            if self.draft:
                image.draft("RGB", (self.size, self.size))
            return np.array(image.convert("RGB").resize((self.size, self.size), Image.Resampling.BILINEAR))

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        pixels = torch.from_numpy(self.picture(index)).permute(2, 0, 1)
        return (pixels / 255 - 0.45) / 0.25, self.classes.index(self.files[index].parent.name)


def batches(
    photos: Photos, size: int = 64, workers: int = WORKERS, shuffle: bool = False
) -> Iterable[list[torch.Tensor]]:
    return torch.utils.data.DataLoader(photos, size, shuffle, num_workers=workers)


def photos_in(folder: Path) -> Photos:
    return Photos(sorted(folder.rglob("*.jpg")))


def convnet() -> nn.Module:
    features = [
        nn.Conv2d(3, 50, 5, 2),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Conv2d(50, 100, 7, 2),
        nn.MaxPool2d(2),
        nn.ReLU(),
    ]
    dense = [nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 100), nn.ReLU(), nn.Linear(100, 2)]
    return nn.Sequential(*features, nn.Flatten(), *dense)


def trained(weights: Path) -> nn.Module:
    net = convnet()
    net.load_state_dict(torch.load(weights))
    return net.eval()


def train(folder: Path, weights: Path, rate: float = RATES[0]) -> float:
    """One epoch."""
    net = convnet()
    optimizer = torch.optim.AdamW(net.parameters(), rate)
    for images, labels in batches(photos_in(folder / "train"), shuffle=True):
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(net(images), labels))
        optimizer.step()
    torch.save(net.state_dict(), weights)
    return evaluate(folder, weights)


@torch.inference_mode()
def evaluate(folder: Path, weights: Path) -> float:
    net, photos = trained(weights), photos_in(folder / "val")
    right = sum(int((net(images).argmax(1) == labels).sum()) for images, labels in batches(photos))
    print(accuracy := right / len(photos))
    return accuracy


@torch.inference_mode()
def predict(folder: Path, weights: Path) -> None:
    net, photos = trained(weights), photos_in(folder)
    rows = (row for images, _ in batches(photos) for row in net(images).softmax(1).tolist())
    for file, row in zip(photos.files, rows, strict=True):
        print(file, row.index(max(row)), max(row))


def check(folder: Path, weights: Path) -> None:
    """Decodes every image, and counts duplicates."""
    digests = Counter(
        hashlib.md5(image.numpy()).digest() for images, _ in batches(photos_in(folder)) for image in images
    )
    print(digests.total() - len(digests))


def sweep(folder: Path, weights: Path) -> None:
    """Two runs, and a plot."""
    from matplotlib.figure import Figure

    accuracies = [train(folder, weights, rate) for rate in RATES]
    figure = Figure()
    figure.add_subplot().plot(RATES, accuracies)
    figure.savefig(weights.with_name("sweep.png"))


@torch.inference_mode()
def report(folder: Path, weights: Path) -> None:
    """A confusion matrix, and the first mistakes."""
    from matplotlib.figure import Figure

    net, photos = trained(weights), photos_in(folder / "val")
    pairs = torch.cat([torch.stack([labels, net(images).argmax(1)], 1) for images, labels in batches(photos)])
    figure = Figure()
    figure.add_subplot(4, 4, 1).imshow(torch.bincount(2 * pairs[:, 0] + pairs[:, 1], minlength=4).view(2, 2))
    for place, index in enumerate((pairs[:, 0] != pairs[:, 1]).nonzero().flatten()[:15].tolist(), 2):
        figure.add_subplot(4, 4, place).imshow(photos.picture(index))
    figure.savefig(weights.with_name("report.png"))


def export(folder: Path, weights: Path) -> None:
    example = (torch.zeros(2, 3, SIZE, SIZE),)
    net = nn.Sequential(trained(weights), nn.Softmax(1)).eval()
    torch.onnx.export(
        net, example, weights.with_suffix(".onnx"), dynamic_shapes=({0: "batch"},), verbose=False
    )


def load(folder: Path, weights: Path) -> None:
    """Every image, as the net's input."""
    torch.cat([images for images, _ in batches(photos_in(folder))])


def read(folder: Path, weights: Path) -> None:
    """Every image, upright and at its own size."""
    for file in photos_in(folder).files:
        with Image.open(file) as image:
            np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


JOBS: dict[str, Callable[[Path, Path], object]] = {
    job.__name__: job for job in (train, sweep, predict, evaluate, check, report, export, load, read)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("folder", type=Path, help="with train and val")
    parser.add_argument("weights", type=Path)
    arguments = parser.parse_args()
    JOBS[arguments.job](arguments.folder, arguments.weights)
