import mmseg_fgos  # noqa: F401  (before any test imports MMSegmentation)
