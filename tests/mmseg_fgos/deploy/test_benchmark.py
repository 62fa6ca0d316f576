import json
import subprocess
import sys
from pathlib import Path

import mmseg
import pytest
import torch

from fgos import cli
from mmseg_fgos.deploy import cost
from mmseg_fgos.deploy.benchmark import build, model_size
from mmseg_fgos.engine.config.loading import find_config, load_config
from mmseg_fgos.ops import selective_scan
from mmseg_fgos.ops.scan.backends import example_inputs

CPU = torch.device("cpu")


def test_flops_count_a_multiply_add_as_two_and_include_the_scan():
    assert cost.gflops(lambda: torch.ones(3, 4) @ torch.ones(4, 5)) == 2 * 60 / 1e9
    inputs = example_inputs((2, 10, 8, 4), CPU)
    assert cost.gflops(lambda: selective_scan(*inputs)) == 160 * (7 * 4 + 3) / 1e9


def test_peak_memory_counts_what_is_alive_at_once():
    def work():
        for _ in range(5):
            (torch.ones(2**18).view(2, -1) + 1).add_(1)

    assert cost.peak_mb(work) == 2


def test_contenders_are_warmed_up_and_interleaved(monkeypatch):
    calls, clock = [], [0.0]
    monkeypatch.setattr(cost.time, "perf_counter", lambda: clock[0])

    def work(name, seconds):
        calls.append(name)
        clock[0] += seconds.pop(0)

    a, b = [9, 9, 9, 1, 50, 2], [9, 9, 9, 4, 4, 4]
    times = cost.median_ms(dict(a=lambda: work("a", a), b=lambda: work("b", b)), CPU, 3)
    assert times == dict(a=2000, b=4000)
    assert calls == ["a", "b"] * 6


def benchmark(tmp_path, *arguments):
    out = tmp_path / "benchmark.json"
    assert cli.main(["benchmark", *arguments, "--repeats", "1", "--json", str(out)]) == 0
    return json.loads(out.read_text())["rows"]


def test_a_stock_config_is_measured(tmp_path):
    stock = Path(mmseg.__file__).parent / ".mim/configs/_base_/models/segformer_mit-b0.py"
    (row,) = benchmark(tmp_path, str(stock), "--size", "32", "--paths", "eager")
    assert row["parameters"] == pytest.approx(3.72e6, rel=0.01)
    assert row["train_mb"] > row["inference_mb"] > 0
    assert {"latency_ms", "images_per_s", "train_step_ms", "eager_latency_ms"} <= row.keys()


def test_a_cascade_of_heads_is_counted():
    stock = Path(mmseg.__file__).parent / ".mim/configs/_base_/models/ocrnet_r50-d8.py"
    assert model_size(build(load_config(stock)), 32)["gflops"] > 1


def test_a_misspelt_option_is_named(tmp_path, capsys):
    base = str(find_config("fgos_tut"))
    (tmp_path / "typo.py").write_text(f"_base_ = {base!r}\nmodel = dict(backbone=dict(gat=1))")
    assert cli.main(["benchmark", str(tmp_path / "typo.py")]) == 1
    assert "gat" in capsys.readouterr().err


def test_memory_grows_linearly_with_pixels(tmp_path):
    rows = benchmark(tmp_path, "--mode", "scaling", "--size", "64")
    assert [row["size"] for row in rows] == [64, 128, 256, 512]
    assert rows[3]["mb_per_megapixel"] <= 1.05 * rows[2]["mb_per_megapixel"]


def test_scans_are_compared_with_mambapy(tmp_path):
    rows = benchmark(tmp_path, "--mode", "scan", "--device", "cpu")
    assert [row["scan"] for row in rows] == ["numba", "reference", "mambapy"]


def test_gpu_check_runs_what_it_can(tmp_path):
    script, out = Path(__file__).parents[3] / "tools/gpu_check.py", tmp_path / "check.json"
    command = [sys.executable, script, "--parts", "backends", "training", "--json", out]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(out.read_text())
    assert report["gpu"] == torch.cuda.is_available()
    assert len(report["parts"]["backends"]["triton" if report["gpu"] else "numba"]) == 3
    assert len(report["parts"]["training"]["amp"]["losses"]) >= 2
