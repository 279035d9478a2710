"""CIFAR-10's two editions, and downloads from a server on loopback."""

import hashlib
import http.server
import pickle
import shutil
import threading
from pathlib import Path

import imgnet
import numpy as np
import pytest
import torch
from imgnet.data.downloads import Download
from imgnet.progress import Reporter
from imgnet.tasks import cifar10, dogscats

NAMES = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
PLANES = np.random.default_rng(0).integers(0, 256, (6, 10, 3072), np.uint8)


def write_edition(edition, protocol=2):
    folder = Path("source", f"cifar-10-batches-{edition}")
    folder.mkdir(parents=True)
    for name, planes in zip(NAMES, PLANES, strict=True):
        if edition == "bin":
            np.column_stack([np.arange(10, dtype=np.uint8), planes]).tofile(folder / f"{name}.bin")
        else:
            (folder / name).write_bytes(pickle.dumps({b"data": planes, b"labels": list(range(10))}, protocol))
    return folder


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(("edition", "protocol"), [("bin", 0), ("py", 2), ("py", 4), ("py", 5)])
def test_every_edition_holds_the_same_data(edition, protocol, packed):
    write_edition(edition, protocol)
    data = imgnet.dataset(shutil.make_archive("cifar", "gztar", "source") if packed else "source")
    assert [len(part) for part in data.splits.values()] == [50, 10]
    assert [data.classes[label] for _, label in data][2:4] == ["bird", "cat"]
    pixels = torch.stack([image for image, _ in data]).mul(255).round().byte()
    assert (pixels.numpy().reshape(PLANES.shape) == PLANES).all()


def test_unpickling_runs_no_code():
    class Trap:
        def __reduce__(self):
            return open, ("sprung", "w")

    (write_edition("py") / "data_batch_1").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(imgnet.ImgnetError, match="asks to run"):
        imgnet.dataset("source")
    assert not Path("sprung").exists()


def test_a_cut_batch_is_named():
    (write_edition("bin") / "test_batch.bin").write_bytes(bytes(5000))
    with pytest.raises(imgnet.ImgnetError, match=r"test_batch\.bin is cut short"):
        imgnet.dataset("source")


@pytest.fixture
def server(monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            self.send_response(served.status)
            self.send_header("Content-Length", str(served.length))
            self.end_headers()
            self.wfile.write(served.body)

    def offer(task, archive):
        served.body = Path(archive).read_bytes()
        served.length = len(served.body)
        url = f"http://127.0.0.1:{served.server_port}/{Path(archive).name}"
        monkeypatch.setattr(task, "DOWNLOAD", Download(url, hashlib.sha256(served.body).hexdigest()))

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.requests, served.status, served.offer = 0, 200, offer
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


def test_a_download_is_cached(server):
    server.offer(cifar10, shutil.make_archive("cifar", "gztar", write_edition("bin").parent))
    assert len(imgnet.dataset("cifar10")) == 60
    Path("out").mkdir()
    cifar10.write(Path("out"), Reporter())
    assert imgnet.dataset("out").counts == imgnet.dataset("cifar10").counts
    assert server.requests == 1


def test_dogscats_trains_by_name(server, photos):
    server.offer(dogscats, shutil.make_archive("pets", "zip", photos.parent, photos.name))
    assert imgnet.train("dogscats", epochs=1).model.classes == ["blue", "red"]


@pytest.mark.parametrize("fault", ["checksum", "cut", "missing"])
def test_a_failed_download_leaves_nothing_and_names_the_way_out(server, photos, fault):
    server.offer(dogscats, shutil.make_archive("pets", "zip", photos))
    server.status = 404 if fault == "missing" else 200
    server.body = server.body[:1000] if fault == "cut" else server.body[::-1]
    with pytest.raises(imgnet.ImgnetError, match=r"by hand.*pets\.zip"):
        imgnet.dataset("dogscats")
    assert not [path for path in Path("cache").rglob("*") if path.is_file()]


def test_a_pickle_cannot_claim_memory():
    Path("cifar").mkdir()
    Path("cifar/data_batch_1").write_bytes(b"\x80\x02}r\xff\xff\xff\x7f.")
    with pytest.raises(imgnet.ImgnetError, match="claims more than it holds"):
        imgnet.dataset("cifar")
