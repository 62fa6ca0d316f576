from pathlib import Path

from setuptools import find_namespace_packages, setup

ROOT = Path(__file__).parent


def requirements(name: str) -> list[str]:
    lines = (ROOT / "requirements" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith(("#", "-r"))]


CONFIGS = find_namespace_packages("configs", exclude=["*__pycache__"])
# Both builds of OpenCV own the cv2 folder, so take the one that MMEngine requires.
LIGHT = [line.replace("-headless", "") for line in requirements("light")]

setup(
    name="mmseg-fgos",
    version="0.2.0",
    description="Find and measure cracks in photographs, and train the networks in MMSegmentation",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11,<3.15",  # ONNX Runtime has no wheel for 3.15
    packages=[
        *find_namespace_packages(include=["fgos*", "mmseg_fgos*"], exclude=["*__pycache__"]),
        "mmseg_fgos.configs",
        *(f"mmseg_fgos.configs.{name}" for name in CONFIGS),
    ],
    package_dir={"fgos": "fgos", "mmseg_fgos": "mmseg_fgos", "mmseg_fgos.configs": "configs"},
    package_data={
        "": [
            "*.safetensors",
            "*.onnx",
            "*.html",
            "*.css",
            "*.js",
            "*.json",
            "*.pyi",
            "*.md",
            "LICENSE",
        ],
        "fgos.data.published": ["*/*.txt"],
        "fgos.outputs.survey.templates": ["*.typ"],
    },
    install_requires=[*LIGHT, *requirements("runtime")],
    extras_require={
        "geo": ["rasterio"],
        "mamba": ["mamba-ssm"],
        "timm": ["timm"],
        "tests": requirements("tests"),
    },
    entry_points={"console_scripts": ["fgos = fgos.cli:main"]},
)
