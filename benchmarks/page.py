"""How long the page of `diff --html` takes to open in Chromium, with 5,000 statements a side."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from flow import CC
from selenium import webdriver
from timing import tool

STATEMENTS = 5000
UNTIL_PAINTED = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"


def write_page() -> Path:
    steps = [f"v[{n + 1}] = 0.99 * v[{n}] + {n}.5 * rate;" for n in range(STATEMENTS)]
    text = "\n".join(["void chain(double rate, double *v) {", *steps, "}"])
    text += f"\nint main(void) {{ static double v[{STATEMENTS + 1}] = {{1}}; chain(0.013, v); }}\n"
    for name, own in ("sound", text), ("faulty", text.replace("+ 4000.5", "- 4000.5")):
        Path(f"{name}.c").write_text(own)
        subprocess.run([*CC, "--auto", "chain", tool("gcc"), f"{name}.c", "-o", name], check=True)
        subprocess.run([f"./{name}"], env={"DIAG_OUT": f"{name}.diag"}, check=True)
    diff = [sys.executable, "-m", "diaggen", "diff", "sound.diag", "faulty.diag"]
    subprocess.run([*diff, "--html", "page.html"], stdout=subprocess.DEVNULL, check=False)
    return Path("page.html").resolve()


def main() -> None:
    page, options, times = write_page(), webdriver.ChromeOptions(), []
    options.binary_location = tool("chromium")
    for flag in "--headless", "--window-size=1280,800", *["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(tool("chromedriver"))) as browser:
        for _ in range(5):
            browser.get("about:blank")
            browser.get(page.as_uri())
            times.append(browser.execute_async_script(UNTIL_PAINTED) / 1000)
    print(f"{page.stat().st_size / 1e6:.1f} MB, opened in {statistics.median(times):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
