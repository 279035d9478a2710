"""Pictures of several objects, and their boxes."""

import numpy as np
from helpers import voc_text
from PIL import Image

COLOURS = {"blue": (40, 40, 230), "green": (40, 230, 40), "red": (230, 40, 40)}
WIDTH, HEIGHT = 160, 120


def scene(seed):
    """Grey noise, with a coloured rectangle in some of its six parts."""
    random = np.random.default_rng(seed)
    pixels = np.repeat(random.integers(90, 160, (HEIGHT, WIDTH, 1), np.uint8), 3, 2)
    objects = []
    for part in np.flatnonzero(random.random(6) < (0.6 if seed % 10 else 0)):
        name, start = str(random.choice(list(COLOURS))), np.array([part % 3 * 53, part // 3 * 60])
        start += random.integers(0, 16, 2)
        x0, y0, x1, y1 = box = [*start.tolist(), *(start + random.integers(12, 36, 2)).tolist()]
        pixels[y0:y1, x0:x1] = COLOURS[name]
        objects.append((name, box))
    return pixels, objects


def write_scenes(folder, seeds, relabel=lambda objects: objects):
    folder.mkdir(parents=True)
    truths = []
    for seed in seeds:
        pixels, objects = scene(seed)
        Image.fromarray(pixels).save(folder / f"{seed}.png")
        truths.append(relabel(objects))
        (folder / f"{seed}.xml").write_text(voc_text(truths[-1], WIDTH, HEIGHT))
    return [folder / f"{seed}.png" for seed in seeds], truths
