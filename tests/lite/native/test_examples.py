"""The programs in docs/examples/, on tiny models."""

import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
from generators import MAX_LENGTH, extractor, logits_after_each, tiny, tokenizer

import selective

pytestmark = pytest.mark.native

EXAMPLES = Path(__file__).parents[3] / "docs/examples"


def run(*command, given=""):
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True).stdout


def greedy(model, ids, source=None):
    """As many as a model of `MAX_LENGTH` gives."""
    ids, reply = list(ids), []
    while len(ids) + len(reply) <= MAX_LENGTH:
        token = int(logits_after_each(model, np.array([ids + reply]), source)[-1].argmax())
        if token == model.config.eos_token_id:
            break
        reply.append(token)
    assert reply
    return reply


def test_the_chat_loop(compiled_build, whole_models):
    words = (sys.executable, EXAMPLES / "chat.py", compiled_build.folder, whole_models / "chat.ptl")
    reply = greedy(tiny("mistral"), [7, 31, 5, 9])
    assert run(*words, given="w31 w5\n") == f"{tokenizer().decode(reply)}\n"


def test_the_transcriber(compiled_build, whole_models, require_tool, tmp_path):
    require_tool("javac")
    samples = (np.sin(np.arange(9000) ** 1.5 / 300) * 9000).astype("<i2")
    with wave.open(str(speech := tmp_path / "speech.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    jar = selective.package_jar(
        [compiled_build.folder], tmp_path / "a.jar", api="selective.runtime"
    )
    model = whole_models / "speech.ptl"
    printed = run("java", "-cp", jar.path, EXAMPLES / "Transcribe.java", model, speech)

    features = extractor()(samples / 32768, sampling_rate=16000, return_tensors="np")
    expected = greedy(tiny("whisper"), [1], features.input_features)
    assert list(map(int, printed.split())) == expected
    decoded = run(sys.executable, EXAMPLES / "decode.py", whole_models / "chat.ptl", given="4\n8\n")
    assert decoded == "w4 w8\n"


def test_the_detector(compiled_build, tmp_path):
    out, program = compiled_build.folder, tmp_path / "detect"
    linking = (f"-L{out}/lib", "-lselective_runtime", f"-Wl,-rpath,{out}/lib")
    compiling = ("cc", "-Wall", "-Werror", EXAMPLES / "detect.c", f"-I{out}/include")
    subprocess.run([*compiling, *linking, "-o", program], check=True)

    def detect(pixels):
        (tmp_path / "image.ppm").write_bytes(b"P6\n32 32\n255\n" + pixels.tobytes())
        command = (program, out / "models/detector.ptl", tmp_path / "image.ppm")
        return subprocess.check_output(command, text=True).splitlines()

    pixels = np.zeros((32, 32, 3), np.uint8)
    assert detect(pixels) == []
    # The second patch overlaps the first, and is weaker.
    pixels[8:12, 4:8, 2], pixels[8:12, 8:12, 0], pixels[24:28, 20:24, 1] = 255, 230, 204
    assert detect(pixels) == ["class 2, 1.00, at 0 4 12 16", "class 1, 0.80, at 16 20 28 32"]
