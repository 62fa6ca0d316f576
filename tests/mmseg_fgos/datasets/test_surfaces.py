import numpy as np
import pytest
from PIL import Image

from fgos import FGOSError
from mmseg_fgos.datasets.surface_mix import SurfaceMixDataset, mark
from mmseg_fgos.datasets.surfaces import SETS, photos
from mmseg_fgos.datasets.synthetic import gaps
from mmseg_fgos.engine.config.loading import load_config
from mmseg_fgos.engine.config.schedule import set_epochs
from mmseg_fgos.engine.training.run import train
from mmseg_fgos.models.mixed_labels import Mark


@pytest.fixture
def sound_walls(tmp_path):
    rng = np.random.default_rng(0)
    for name in ("brickwork", "textures"):
        (tmp_path / "no-cracks" / name).mkdir(parents=True)
        for stem in ("a", "b", "c", "00340"):
            wall = Image.fromarray(rng.integers(120, 200, (70, 70, 3), np.uint8))
            wall.save(tmp_path / "no-cracks" / name / f"{stem}.jpg")
    return tmp_path


@pytest.mark.parametrize(
    ("style", "column"),
    [
        ("tight", [0, 0, 0, 1, 2, 1, 0, 0, 0]),
        ("thin", [0, 0, 255, 1, 2, 1, 255, 0, 0]),
        ("loose", [0, 3, 3, 3, 4, 3, 3, 3, 0]),
    ],
)
def test_each_style_of_label_is_marked_in_its_own_way(style, column):
    label = np.zeros((9, 30), np.uint8)
    label[3:6] = 255
    assert mark(label, style)[:, 15].tolist() == column


def test_the_middle_of_a_boxed_crack_is_not_taken_for_its_skeleton():
    label = np.zeros((80, 200), np.uint8)
    label[10:70] = 255
    assert set(mark(label, "loose")[10:70, 100]) == {Mark.LOOSE}


def test_an_opened_joint_follows_the_mortar():
    wall = np.full((96, 96, 3), (180, 80, 60), np.uint8)
    wall[60:68] = wall[:, 20:28] = 170
    route = gaps.mortar_route(np.random.default_rng(0), wall).astype(int)
    assert np.ptp(route, axis=0).max() > 85
    assert np.mean(wall[route[:, 1], route[:, 0], 1] == 170) > 0.6


def test_a_sound_picture_that_shows_a_labelled_crack_is_in_no_split(sound_walls):
    found = [
        p for split in ("train", "val") for p in photos("no-cracks/brickwork", split, sound_walls)
    ]
    assert sorted(photo.image.stem for photo in found) == ["a", "b", "c"]


def test_the_open_model_trains_without_any_labelled_set(sound_walls, tmp_path):
    options = {"train_dataloader.dataset.length": 4, "train_dataloader.dataset.size": 48}
    cfg = load_config("fgos_u_open", data_root=sound_walls, options=options)
    set_epochs(cfg, 1)
    assert train(cfg, tmp_path / "run").is_file()


@pytest.mark.parametrize("name", ["DeepCrack", "RoboflowCracks", "no-cracks/facades"])
def test_a_commercial_mix_refuses_sets_on_other_terms(name, sound_walls):
    with pytest.raises(FGOSError, match="commercial use"):
        SurfaceMixDataset({name: 0.1}, sound_walls, commercial=True)


@pytest.mark.parametrize("shares", [{"CrackForest": 0.1}, {"Masonry": 1.1}, {"Masonry": -1}])
def test_impossible_shares_are_refused(shares):
    with pytest.raises(FGOSError, match="sum to at most 1"):
        SurfaceMixDataset(shares)


def test_no_photograph_is_both_trained_and_scored_on(real_data):
    root = real_data("Masonry").parent
    stems = {
        name: [{p.image.stem for p in photos(name, split, root)} for split in ("train", "val")]
        for name in SETS
    }
    for name, (trained, held) in stems.items():
        assert trained and not trained & held and (held or "Crack500" in name)
    trained, held = ({stem.rpartition("_")[0] for stem in side} for side in stems["Masonry"])
    assert not trained & held
    # Both are photographs of DeepCrack's test split, under other names.
    assert "11187-1" not in stems["DeepCrack"][0] and "images156" not in stems["RoboflowCracks"][0]
