"""How far timers.h is from the true length of a kernel, on a GPU."""

import subprocess
import tempfile
from pathlib import Path

from diaggen.paths import TEMPLATES

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        source, program = Path(__file__).parent / "kernels/spin.cu", Path(scratch, "spin")
        flags = ["-O2", "-arch=native", "-DUSE_TIMERS", f"-I{TEMPLATES}"]
        subprocess.run(["nvcc", *flags, source, "-o", program], check=True)
        subprocess.run([program], check=True)
