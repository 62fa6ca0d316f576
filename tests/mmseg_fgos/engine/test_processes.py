"""Real processes: kills, torchrun, and MMSegmentation's own scripts."""

import json
import os
import runpy
import socket
import subprocess
import sys
from collections import OrderedDict
from pathlib import Path

import mmseg
import numpy as np
import pytest
import torch
from mmseg.apis import MMSegInferencer, inference_model, init_model
from mmseg.visualization import SegLocalVisualizer

from fgos.errors import FGOSError
from fgos.io.images import read_image
from fgos.io.masks import read_probability
from mmseg_fgos.engine.checkpoint.files import read_checkpoint, read_description, save_weights
from mmseg_fgos.engine.config.loading import load_config
from mmseg_fgos.engine.testing import scoring

TOOLS = Path(__file__).parents[3] / "tools"
STOCK = Path(mmseg.__file__).parent / ".mim" / "tools"


def call(command, folder, **environment):
    threads = str(torch.get_num_threads())  # sums repeat exactly only with the same threads
    environment = {**os.environ, "OMP_NUM_THREADS": threads, **environment}
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def torchrun(script, arguments, folder):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    loopback = dict(MASTER_ADDR="127.0.0.1", PORT=port, GLOO_SOCKET_IFNAME=socket.if_indextoname(1))
    cpu = dict(CUDA_VISIBLE_DEVICES="", OMP_NUM_THREADS="1")
    return call([TOOLS / script, *arguments], folder, PYTHON=sys.executable, **loopback, **cpu)


def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(
    tiny_config, trained, tmp_path, same_weights
):
    driver = Path(__file__).with_name("kill_and_resume.py")
    outcomes = call([sys.executable, driver, tiny_config, tmp_path], tmp_path).stdout
    assert json.loads(outcomes.splitlines()[-1]) == [[-9, 0], [-9, 1], [-9, 1], [-9, 2], [0, 3]]
    assert same_weights(tmp_path / "last.pth", trained / "last.pth")
    assert same_weights(tmp_path / "best.pth", trained / "best.pth")
    assert not list(tmp_path.glob(".partial*"))


def test_two_processes_train_and_score_three_images_as_one_does(cfg, tiny_config, tmp_path):
    output = torchrun("dist_train.sh", [tiny_config, 2, "--work-dir", "two"], tmp_path).stdout
    assert output.count("epoch 3/3") == output.count("Best checkpoint") == 1
    assert read_checkpoint(tmp_path / "two/last.pth")["meta"]["iter"] == 3  # half the steps

    best = tmp_path / "two/best.pth"
    # Each process validates one of the two images, with statistics that must be the saved ones.
    validated = read_checkpoint(best)["meta"]["metrics"]
    alone = scoring.test(cfg, best, tmp_path, split="val")["metrics"]
    assert {name: alone[name] for name in validated} == pytest.approx(validated, abs=0.01)
    torchrun("dist_test.sh", [tiny_config, best, 2, "--work-dir", "two"], tmp_path)
    two, one = (
        json.loads((tmp_path / "two/test_256.json").read_text()),
        scoring.test(cfg, best, tmp_path),
    )
    assert two["images"] == 3
    assert two["metrics"] == pytest.approx(one["metrics"], abs=0.01)


def test_mmsegmentations_train_script(tiny_config, trained, tmp_path, same_weights):
    done = call([sys.executable, STOCK / "train.py", tiny_config, "--work-dir", "."], tmp_path)
    assert same_weights(tmp_path / "best.pth", trained / "best.pth")
    assert " left" in done.stdout
    assert "MultiScaleDeformableAttention" not in done.stderr


def run_stock(script, arguments, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "0")  # which the script would leave set
    # MMEngine keeps one visualizer a process, which would write into an earlier test's folder.
    monkeypatch.setattr(SegLocalVisualizer, "_instance_dict", OrderedDict())
    monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
    runpy.run_path(str(STOCK / script), run_name="__main__")


def test_mmsegmentations_resume(tiny_config, trained, tmp_path, monkeypatch):
    (tmp_path / "last_checkpoint").write_text((trained / "last_checkpoint").read_text())
    longer = ["--resume", "--cfg-options", "train_cfg.max_epochs=4"]
    run_stock("train.py", [tiny_config, "--work-dir", tmp_path, *longer], monkeypatch)
    (scalars,) = tmp_path.glob("*/vis_data/scalars.json")
    assert json.loads(scalars.read_text().splitlines()[0])["epoch"] == 4


def test_mmsegmentations_test_script(cfg, tiny_config, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = ["--out", "maps", "--show-dir", "pictures", "--tta"]
    run_stock("test.py", [tiny_config, trained / "best.pth", *options], monkeypatch)
    scoring.test(cfg, trained / "best.pth", "ours", out="our_maps", tta=True)
    names = [path.name for path in Path("our_maps").glob("*.png")]
    assert len(names) == 3
    for name in names:
        assert Path("maps", name).read_bytes() == Path("our_maps", name).read_bytes()
        assert Path("pictures", name).is_file()


def test_mmsegmentations_test_script_spares_the_labels(
    tiny_config, tiny_data, trained, tmp_path, monkeypatch
):
    options = ["--out", tiny_data / "test_lab", "--work-dir", tmp_path]
    with pytest.raises(FGOSError, match="which is an input"):
        run_stock("test.py", [tiny_config, trained / "best.pth", *options], monkeypatch)


def test_mmsegmentations_dataset_browser(tiny_config, tmp_path, monkeypatch):
    # It shares its visualizer by name with any earlier script of this process.
    options = ["--output-dir", tmp_path, "--not-show", "--cfg-options", "visualizer.name=browser"]
    assert load_config(tiny_config).visualizer.name
    run_stock("misc/browse_dataset.py", [tiny_config, *options], monkeypatch)
    assert len(list(tmp_path.rglob("*.png"))) == 8


def test_mmsegmentations_confusion_matrix(cfg, tiny_config, trained, tmp_path, monkeypatch):
    cfg.test_evaluator.threshold = read_description(trained / "best.pth")["validated_threshold"]
    for _ in range(2):  # the second replaces the maps of the first
        result = scoring.test(
            cfg, trained / "best.pth", tmp_path, out=tmp_path / "maps", out_format="classes"
        )
    script = runpy.run_path(str(STOCK / "analysis_tools/confusion_matrix.py"))["main"]
    matrices = []
    script.__globals__["plot_confusion_matrix"] = lambda matrix, *_, **__: matrices.append(matrix)
    monkeypatch.setattr(sys, "argv", ["", str(tiny_config), str(tmp_path / "maps"), str(tmp_path)])
    script()
    assert matrices[0].ravel().tolist() == np.sum(result["per_image"]["confusion"], 0).tolist()


def test_init_model_and_inference_model(cfg, tiny_config, tiny_data, trained, tmp_path):
    scoring.test(cfg, trained / "best.pth", tmp_path, resolution="native", out=tmp_path / "maps")
    save_weights(trained / "best.pth", tmp_path / "model.safetensors", half=False)
    photo = next((tiny_data / "test_img").iterdir())
    expected = read_probability(tmp_path / "maps" / f"{photo.stem}.png")
    bgr = read_image(photo)[..., ::-1].copy()
    for weights, image in (
        (trained / "best.pth", str(photo)),
        (tmp_path / "model.safetensors", bgr),
    ):
        model = init_model(str(tiny_config), str(weights), device="cpu")
        assert list(model.dataset_meta["classes"]) == ["background", "crack"]
        np.testing.assert_allclose(
            inference_model(model, image).seg_logits.data[0], expected, atol=1e-4
        )
        inferencer = MMSegInferencer(str(tiny_config), str(weights), device="cpu")
        sample = inferencer(image, return_datasamples=True, out_dir=str(tmp_path / "shown"))
        np.testing.assert_allclose(sample.seg_logits.data[0], expected, atol=1e-4)
