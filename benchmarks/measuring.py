"""Time and peak memory of whole processes."""

import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

PHONOSCOPE = Path(sys.executable).with_name("phonoscope")


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gb: float  # resident, summed over the process and its children


def measure(*command: object) -> Cost:
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        parent = psutil.Process(process.pid)
        family, polls = [parent], 0
        while process.poll() is None:
            with suppress(psutil.Error):
                if polls % 20 == 0:  # listing children is slow enough to disturb the timing
                    family = [parent, *parent.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            polls += 1
            time.sleep(0.025)
    if process.returncode:
        raise RuntimeError(f"{command} failed; run it by hand to see why")
    return Cost(time.perf_counter() - start, peak / 1e9)


def report(name: str, cost: Cost, remark: str = "") -> None:
    memory = f"{cost.peak_gb:.2f} GB" if cost.peak_gb else ""
    print(f"| {name} | {cost.seconds:.2f} s | {memory} | {remark} |", flush=True)
