"""What the FGOS-Net paper and its authors' result files report. Nothing here was measured."""

from typing import NamedTuple

SOURCE = "github.com/kbaijin/FGOS-Net"
PARAMETERS = 6.26e6
GFLOPS = 7.87
SPEED = "80.2 FPS on an RTX 3090"

COLUMNS = ("mIoU", "F1", "Precision", "Recall", "ODS", "clDice")
SCORES = {
    "DeepCrack": (91.29, 91.43, 91.36, 91.51, 92.46, 97.12),
    "Crack500": (79.15, 78.29, 78.34, 79.87, 78.32, 83.85),
    "CrackMap": (80.75, 77.82, 76.27, 87.94, 79.82, 92.48),
    "TUT": (85.73, 83.95, 82.44, 86.99, 82.51, 91.98),
    "CHASE_DB1": (80.45, 79.12, 76.71, None, None, 83.35),
    "MassachusettsRoads": (79.83, 69.32, 80.99, None, None, 80.86),
}

FULL_MODEL = "fgos_deepcrack"
ABLATION_MIOU = {
    "plain_mamba": 85.98,
    "raster": 86.44,
    "cross_scan": 88.15,
    "raster_static_gate": 88.67,
    "swapped": 88.74,
    "hilbert": 89.46,
    "snake": 89.82,
    "raster_active_gate": 89.83,
    "no_gate": 90.46,
    "no_align": 90.75,
    FULL_MODEL: 91.29,
}


class Claim(NamedTuple):
    """That config ``better`` has a higher mIoU on DeepCrack than config ``worse``."""

    text: str
    better: str
    worse: str

    @property
    def gain(self) -> float | None:
        """The reported gain, where both figures are at hand."""
        if self.better in ABLATION_MIOU and self.worse in ABLATION_MIOU:
            return ABLATION_MIOU[self.better] - ABLATION_MIOU[self.worse]
        return None


CLAIMS = (
    Claim("The whole design beats plain Mamba", FULL_MODEL, "plain_mamba"),
    Claim("The wavelet split alone adds a little", "raster", "plain_mamba"),
    Claim("Cross-scan beats raster", "cross_scan", "raster"),
    Claim("Aligned scans beat raster", "no_gate", "raster"),
    Claim("Aligned scans beat cross-scan", "no_gate", "cross_scan"),
    Claim("Aligned scans beat swapped ones", "no_gate", "swapped"),
    Claim("Aligned scans beat snake everywhere", "no_gate", "snake"),
    Claim("Aligned scans beat Hilbert everywhere", "no_gate", "hilbert"),
    Claim("A static gate helps a raster scan", "raster_static_gate", "raster"),
    Claim("Moving probes help a raster scan", "raster_active_gate", "raster_static_gate"),
    Claim("The gate helps aligned scans", FULL_MODEL, "no_gate"),
    Claim("Alignment helps", FULL_MODEL, "no_align"),
    Claim("Moving probes help the full model", FULL_MODEL, "static_gate"),
    Claim("Repulsion helps", FULL_MODEL, "no_repulsion"),
    Claim("Three probe steps beat one", FULL_MODEL, "steps_1"),
    Claim("Three probe steps beat five", FULL_MODEL, "steps_5"),
    Claim("Three probe steps beat seven", FULL_MODEL, "steps_7"),
    Claim("Gate policy EEGG beats EEEE", FULL_MODEL, "lgb_eeee"),
    Claim("Gate policy EEGG beats GGGG", FULL_MODEL, "lgb_gggg"),
    Claim("Gate policy EEGG beats GGEE", FULL_MODEL, "lgb_ggee"),
)
