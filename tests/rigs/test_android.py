"""Android's triples with libc++, run under qemu on Debian's C library."""

import re

import numpy as np
import pytest

import selective
from selective.builds.tolerance import Tolerance, compare

ABIS = {"android-arm64": "arm64-v8a", "android-armv7": "armeabi-v7a"}


def test_plain_prepacked_and_quantized_models_match_pytorch(android, android_models, fixtures):
    assert android.printed.count(": matches ") == len(android_models)
    sample = fixtures / "samples/mobilenet_v2.unseen.npz"
    outputs = selective.run_model(android.folder, fixtures / "mobilenet_v2.ptl", sample)
    assert compare(outputs, [np.load(sample)["output_0"]], Tolerance())[0] == []


def test_an_exception_passes_up_through_the_interpreter(android, fixtures, tmp_path):
    np.savez(tmp_path / "grey.npz", input_0=np.ones((1, 2, 8, 8), np.float32))
    with pytest.raises(selective.SelectiveError, match="to have 3 channels, but got 2"):
        selective.run_model(android.folder, fixtures / "mobilenet_v2.ptl", tmp_path / "grey.npz")


def test_it_is_not_called_verified_for_a_phone(android):
    manifest = android.manifest
    assert manifest["platform"]["android_abi"] == ABIS[manifest["target"]]
    assert (manifest["verified"], manifest["rig"]) == (False, True)
    assert "not verified for a phone" in android.printed


def test_the_library_stands_alone_and_exports_only_the_c_api(android, llvm):
    dynamic = llvm("readelf", "-d", android.library)
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", dynamic)
    assert {name for name in needed if not name.startswith("ld-linux")} == {"libc", "libm"}
    # Android 5 knows neither.
    assert not re.search("RUNPATH|RELR", dynamic)
    exported = llvm("nm", "-DUj", android.library).split()
    assert exported and all(name.startswith("selective_") for name in exported)


def test_thread_local_variables_are_emulated_as_android_5_needs(android, llvm):
    symbols = llvm("readelf", "-sW", android.folder / "debug/libselective_runtime.so.debug")
    assert "__emutls_v." in symbols
    native = re.findall(r" TLS .* (_\S+)$", symbols, re.M)
    # Debian's C++ library has its own, where the NDK's has none.
    assert [name for name in native if "__cxxabiv1" not in name] == []


def test_the_gate_passes_it_with_16_kb_pages(android, android_models, llvm, run_cli):
    alignments = re.findall(r"LOAD .* (0x\w+)$", llvm("readelf", "-l", android.library), re.M)
    assert {int(each, 16) for each in alignments} == {16384}
    assert run_cli("check", *android_models, "--no-lock", "--build", android.folder).code == 0


def test_sizes_are_measured(android):
    android.assert_sizes_add_up(most_unattributed=0.25)
