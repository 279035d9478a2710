"""Videos as cameras, phones and browsers save them, and as they break."""

import json
import resource
import signal
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from helpers import cli, noisy

CODECS = {"a.avi": "mjpeg", "a.mp4": "mpeg4", "a.webm": "libvpx", "a.mkv": "mpeg4"}


def write_video(name, colours, rate=10, codec=None):
    """A frame every tenth of a second, whatever rate the file claims."""
    with av.open(name, "w", options={"movflags": "faststart"} if name.endswith("mp4") else {}) as container:
        stream = container.add_stream(codec or CODECS[name], rate, width=96, height=64)
        stream.cctx.pix_fmt = "yuvj420p" if name.endswith("avi") else "yuv420p"
        for number, colour in enumerate(colours):
            frame = av.VideoFrame.from_ndarray(np.asarray(noisy(colour, number, (64, 96))), "rgb24")
            frame.pts, frame.time_base = number * rate // 10, Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return Path(name)


@pytest.mark.parametrize("name", CODECS)
def test_a_video_that_is_cut_short_is_an_error(trained, name):
    video = write_video(name, ["red"] * 60)
    whole = cli("predict", trained.path, video)
    assert (whole.returncode, len(whole.stdout.splitlines()), whole.stderr) == (0, 60, "")
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    cut = cli("predict", trained.path, video)
    assert cut.returncode == 1
    assert "cut short" in cut.stderr


def test_an_unknown_codec_is_an_error(trained):
    video = write_video("a.mkv", ["red"] * 5)
    video.write_bytes(video.read_bytes().replace(b"V_MPEG4/ISO/ASP", b"V_NO_SUCH_CODEC"))
    result = cli("predict", trained.path, video)
    assert result.returncode == 1
    assert "codec" in result.stderr


def test_times_come_from_the_frames(trained):
    video = write_video("a.webm", ["red"] * 8 + ["blue"] * 8, rate=1000)
    assert cli("predict", trained.path, video, "--spell", "--draw", "drawn").stdout == "redblue\n"
    with av.open("drawn/a.mp4") as drawn:
        assert [frame.time for frame in drawn.decode()] == pytest.approx(np.arange(16) / 10)


def test_a_portrait_video_is_turned_as_opencv_turns_it(trained):
    video = write_video("a.mp4", ["red"])
    level, turned = ([0x10000, 0, 0, 0, 0x10000], [0, 0x10000, 0, -0x10000, 0])
    head, _, tail = video.read_bytes().rpartition(np.array(level, ">i4").tobytes())
    video.write_bytes(head + np.array(turned, ">i4").tobytes() + tail)
    upright = cv2.VideoCapture(str(video)).read()[1][..., ::-1]
    assert upright.shape == (96, 64, 3)
    row = json.loads(cli("predict", trained.path, video, "--json", "--draw", "drawn").stdout)
    assert row["confidence"] == pytest.approx(trained.model.predict(upright)[0].confidence, abs=0.01)
    drawn = cv2.VideoCapture("drawn/a.mp4").read()[1][..., ::-1]
    assert np.abs(drawn[30:].astype(int) - upright[30:]).mean() < 6


@pytest.mark.parametrize("source", ["a.avi", "a.png"])
def test_drawing_onto_a_full_disk_is_an_error_and_leaves_nothing(trained, source):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    write_video("a.avi", ["red"] * 30), noisy("red", 0, (400, 400)).save("a.png")
    result = cli("predict", trained.path, source, "--draw", "drawn", preexec_fn=fill_disk)
    assert result.returncode == 1
    assert "cannot write drawn/a." in result.stderr
    assert not list(Path("drawn").iterdir())


def test_av1_is_read(trained):
    result = cli("predict", trained.path, write_video("b.mkv", ["red"] * 5, codec="libsvtav1"))
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 5)
