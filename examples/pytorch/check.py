"""Checks layer_norm.cu against PyTorch, and leaves it unedited. BUG=0 mends it."""

import os
import shlex
import subprocess
from pathlib import Path

import torch
from torch.utils.cpp_extension import load

import diaggen

build = Path("build")
build.mkdir(exist_ok=True)
source = Path(__file__).with_name("layer_norm.cu")
(build / source.name).write_text(diaggen.expand(source, auto=["normalise"]))
flags = shlex.split(subprocess.check_output(["diaggen", "flags", "record"], text=True))
flags.append(f"-DBUG={os.environ.get('BUG', 1)}")
extension = load(
    "layer_norm", [str(build / source.name)], extra_cuda_cflags=flags, build_directory=build
)

torch.manual_seed(0)
x = (torch.randn(64, 256, device="cuda") + 1).bfloat16()

with diaggen.TraceWriter(build / "reference.diag") as reference:
    mean = x.float().mean(dim=1)
    reference.log("mean", mean, axes="j")
    variance = x.float().var(dim=1, correction=0)
    reference.log("variance", variance, axes="j")
    output = torch.nn.functional.layer_norm(x, [256])
    reference.log("output", output, axes="ji")

with diaggen.recording(build / "gpu.diag", select="*"):
    extension.forward(x)

diaggen.assert_close(build / "reference.diag", build / "gpu.diag")
print("The kernel agrees with PyTorch.")
