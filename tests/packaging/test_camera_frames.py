"""`TensorImageUtils` crops, scales and turns a camera's frame as Pillow does."""

import io
import itertools
import random
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

from selective.packaging.java_binding import write_sources

ROTATIONS = (0, 90, 180, 270)


def cases():
    """The frame's size, the rotation and the tensor's size."""
    sizes = [(256, 256), (512, 512), (224, 224), (320, 180), (90, 400)]
    yield from itertools.product([(640, 480)], ROTATIONS, sizes)
    chance = random.Random(1)
    for degrees in ROTATIONS * 50:
        frame, tensor = ((chance.randint(1, 40), chance.randint(1, 40)) for _ in range(2))
        yield frame, degrees, tensor


def pillows(frame, degrees, size):
    """Several, since a pixel's centre that is just on a border may be rounded to either side."""
    turned = frame.rotate(-degrees, expand=True)
    scale = min(turned.width / size[0], turned.height / size[1])
    left, top = (turned.width - scale * size[0]) / 2, (turned.height - scale * size[1]) / 2
    for x, y in itertools.product((-1e-4, 1e-4), repeat=2):
        box = (left + x, top + y, turned.width - left + x, turned.height - top + y)
        yield np.asarray(turned.transform(size, Image.Transform.EXTENT, box))


def test_frames_are_cropped_scaled_and_turned_as_by_pillow(fixtures, require_tool, tmp_path):
    java, javac = fixtures / "consumers/java", require_tool("javac")
    sources = [*write_sources(tmp_path, "org.pytorch"), java / "Frames.java"]
    subprocess.check_call([javac, "-nowarn", "-sourcepath", java, "-d", tmp_path, *sources])
    # Each is followed by its whole frame, whose colours are compared with PyTorch's elsewhere.
    asked = [each for frame, *rest in cases() for each in ((frame, *rest), (frame, 0, frame))]
    lines = "".join("{} {} {} {} {}\n".format(*frame, turn, *size) for frame, turn, size in asked)
    command = [Path(javac).with_name("java"), "-cp", tmp_path, "Frames"]
    written = io.BytesIO(subprocess.check_output(command, input=lines.encode()))

    def read(width, height):
        colours = np.frombuffer(written.read(3 * width * height), np.uint8)
        return colours.reshape(3, height, width).transpose(1, 2, 0)

    for frame, degrees, size in cases():
        ours, whole = read(*size), Image.fromarray(read(*frame))
        agrees = [(ours == each).all(axis=2) for each in pillows(whole, degrees, size)]
        assert np.any(agrees, axis=0).all(), (frame, degrees, size)
