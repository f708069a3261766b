"""The time and memory of `selective compile` on GPT-2 with random weights, which has 500 MB.

python benchmarks/compile_time.py FOLDER
"""

import os
import subprocess
import sys
import time
from pathlib import Path


def export(path):
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config(use_cache=False)).eval()
    shapes = ({0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO},)
    example = (torch.randint(1000, (2, 9)),)
    torch.export.save(torch.export.export(model, example, dynamic_shapes=shapes), path)


def main(folder):
    program, output = folder / "gpt2.pt2", folder / "gpt2.ptl"
    if not program.exists():
        # In a process of its own, since a child's peak memory starts at its parent's.
        subprocess.run([sys.executable, __file__, "--export", program], check=True)
    output.unlink(missing_ok=True)
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-m", "selective", "compile", program, "-o", output])
    _, status, usage = os.wait4(child.pid, 0)
    seconds, size = time.perf_counter() - start, output.stat().st_size
    print(f"{size / 1e6:.0f} MB in {seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} CPU s)")
    print(f"peak memory {usage.ru_maxrss / 1e3:.0f} MB, {usage.ru_maxrss * 1e3 / size:.2f} of that")
    return status


if __name__ == "__main__":
    sys.exit(export(sys.argv[2]) if sys.argv[1] == "--export" else main(Path(sys.argv[1])))
