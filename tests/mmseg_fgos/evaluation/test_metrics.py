import multiprocessing
import pickle

import numpy as np
import pytest
import torch
from mmengine.evaluator import Evaluator
from mmseg.evaluation import IoUMetric
from mmseg.registry import METRICS

from fgos import FGOSError
from fgos.io.masks import read_probability
from fgos.scoring.scores import METRIC_NAMES
from mmseg_fgos.evaluation import CrackScores


def samples(channels, count=5, size=16):
    """What EncoderDecoder returns, as the evaluator passes it on."""
    generator = torch.Generator().manual_seed(0)
    made = []
    for index in range(count):
        logits = torch.randn(channels, size, size, generator=generator)
        label = torch.randint(max(channels, 2), (1, size, size), generator=generator)
        label[:, :2] = 255
        output = logits.sigmoid() if channels == 1 else logits
        chosen = (output > 0.5).float() if channels == 1 else output.argmax(0, keepdim=True)
        parts = dict(seg_logits=output, pred_sem_seg=chosen, gt_sem_seg=label)
        made.append({key: {"data": x} for key, x in parts.items()} | {"img_path": f"a/{index}.jpg"})
    return made


def evaluate(metric, batch, classes=("background", "crack")):
    metric.dataset_meta = {"classes": classes}
    metric.process({}, batch)
    return metric.evaluate(len(batch))


@pytest.mark.parametrize("channels, classes", [(1, "ab"), (2, "ab"), (4, "abcd")])
def test_miou_is_that_of_mmsegmentation(channels, classes):
    batch = samples(channels)
    expected = evaluate(IoUMetric(), batch, classes)["mIoU"]
    assert evaluate(CrackScores(), batch, classes)["mIoU"] == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("threshold", [0.5, 0.8])
def test_two_channels_score_as_the_same_probabilities_in_one(threshold):
    two = samples(2)
    one = [
        each | {"seg_logits": {"data": each["seg_logits"]["data"].softmax(0)[1:]}} for each in two
    ]
    metric = CrackScores(threshold)
    assert evaluate(metric, two) == pytest.approx(evaluate(metric, one))


def test_several_classes_are_averaged_over_those_that_occur():
    label, chosen = torch.tensor([[[0, 1, 1, 2]]]), torch.tensor([[[0, 1, 2, 2]]])
    logits = 20.0 * torch.nn.functional.one_hot(chosen[0], 4).permute(2, 0, 1)
    sample = {"seg_logits": {"data": logits}, "gt_sem_seg": {"data": label}}
    found = evaluate(CrackScores(), [sample], ("wall", "crack", "spall", "rust"))
    assert (found["IoU_wall"], found["IoU_crack"], found["IoU_spall"]) == (100, 50, 50)
    assert "IoU_rust" not in found
    assert (found["IoU"], found["Precision"], found["Recall"]) == (50, 75, 75)
    assert found["mIoU"] == pytest.approx(200 / 3)
    assert found["ODS"] == found["clDice"] == 100  # these take all defects as one


def test_the_three_metrics_together_give_every_score():
    names = ("CrackMetric", "ODSMetric", "ClDiceMetric")
    evaluator = Evaluator([METRICS.build(dict(type=name)) for name in names])
    evaluator.process(samples(1))
    together = evaluator.evaluate(5)
    assert tuple(together) == METRIC_NAMES
    assert together == evaluate(CrackScores(), samples(1))


def test_only_counts_are_kept():
    metric = CrackScores()
    metric.process({}, samples(1, count=1, size=300))
    assert len(pickle.dumps(metric.results)) < 4000


def test_maps_are_saved_and_never_overwrite_each_other(tmp_path):
    batch = samples(1, count=1)
    metric = CrackScores(output_dir=tmp_path, keep_results=True)
    evaluate(metric, batch)
    expected = batch[0]["seg_logits"]["data"][0].numpy()
    assert np.abs(read_probability(tmp_path / "0.png") - expected).max() < 3e-5
    with pytest.raises(FGOSError, match="both be saved"):
        metric.process({}, [batch[0] | {"img_path": "b/0.png"}])


def rank_scores(rank, rendezvous, queue):
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=2)
    batch, metric = samples(1), CrackScores()
    metric.process({}, (batch + batch[:1])[rank::2])  # as DefaultSampler pads an odd set
    queue.put((rank, metric.evaluate(5), metric.per_image))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_two_ranks_on_an_odd_set_agree_with_one(tmp_path):
    single = CrackScores()
    expected = evaluate(single, samples(1))
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    for rank in range(2):
        context.Process(
            target=rank_scores, args=(rank, tmp_path / "meet", queue), daemon=True
        ).start()
    main, other = sorted(queue.get(timeout=120) for _ in range(2))
    assert main[1] == other[1] == expected
    assert main[2] == single.per_image
