import hashlib
import json

import pytest

from selective.commands.audit import run_audit
from selective.core.reasons import Reason
from selective.core.shares import Share
from selective.lite.resolve.resolution import Resolution
from selective.lite.sizes.sizes_file import Measurement, render_sizes


@pytest.fixture(scope="session")
def two_models(fixtures):
    return run_audit([fixtures / "mobilenet_v2.ptl", fixtures / "transformer.ptl"])


@pytest.fixture
def build_folder(write, complete_manifest):
    """A made-up traced build of 10,000 bytes: a.ptl runs relu, and b.ptl runs relu and tanh."""
    library = bytes(10_000)
    digest = hashlib.sha256(library).hexdigest()
    relu, inner, tanh, tag = "aten::relu", "aten::clamp_min", "aten::tanh", "clamp_min_scalar_cpu"

    def traced(by, model):
        return {"kind": "traced", "by": by, "source": f"{model}.ptl with {model}.npz"}

    def model(name, roots, unreached):
        sample = {
            "name": f"{name}.npz",
            "method": "forward",
            "inputs": ["float32[2, 3]"],
            "compared": True,
        }
        return {
            "fingerprint": name,
            "roots": roots,
            "unreached_roots": unreached,
            "samples": [sample],
        }

    def need(operators, dtype):
        reason = Reason("runtime")
        roots = frozenset(operators) - {inner}
        dtypes = {(tag, dtype): reason}
        return Resolution(operators=dict.fromkeys(operators, reason), roots=roots, dtypes=dtypes)

    manifest = {
        "format_version": 1,
        "pytorch_version": "2.6.0",
        "mode": "traced",
        "library": {"size": len(library), "sha256": digest},
        "inputs": ["a.ptl", "b.ptl"],
        "models": {"a.ptl": model("a", [relu], []), "b.ptl": model("b", [relu, tanh], [tanh])},
        "backends": ["CPU"],
        "keeps_all_dtypes": False,
        "operators": {
            relu: {"root": True, "reason": {"kind": "root", "source": "a.ptl"}},
            tanh: {"root": True, "reason": {"kind": "root", "source": "b.ptl"}},
            inner: {"root": False, "reason": traced(relu, "a")},
        },
        "kernel_dtypes": {tag: {"Float": traced(inner, "a"), "Long": traced(inner, "b")}},
        **{key: {} for key in ("custom_classes", "build_features", "parts")},
    }
    shares = [
        Share(frozenset(), "c10", 5000),
        Share(frozenset({relu}), "ATen kernels", 100),
        Share(frozenset({inner}), "ATen kernels", 700),
        Share(frozenset({inner}), "ATen kernels", 300, frozenset({(tag, "Long")})),
        Share(frozenset({tanh}), "ATen kernels", 2000),
        Share(frozenset({inner, tanh}), "ATen core", 400),
    ]
    needs = {"a.ptl": need([relu, inner], "Float"), "b.ptl": need([relu, inner, tanh], "Long")}
    write("out/lib/libselective_runtime.so", library)
    write("out/sizes.json", render_sizes(Measurement(digest, shares, needs)))
    return write("out/manifest.json", json.dumps(complete_manifest(manifest))).parent
