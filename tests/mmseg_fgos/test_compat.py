import pkgutil

from mmengine.utils.dl_utils import mmcv_full_available

from mmseg_fgos import compat


def test_mmengine_works_without_find_loader_as_on_python_3_14(monkeypatch):
    before = mmcv_full_available()
    monkeypatch.delattr(pkgutil, "find_loader")
    compat._restore_find_loader()
    assert mmcv_full_available() == before
    assert pkgutil.find_loader("json") is not None
