"""What light, lens, sensor and compression do to a picture. Fast enough to run on every sample."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from . import fields as f

NOISE_SIDE = 640
NOISE_SIGMA = 32


@cache
def _sensor_noise() -> np.ndarray:
    """uint8 noise about 128, mostly the same in the three channels. Cropping beats drawing it."""
    rng, side = np.random.default_rng(0), NOISE_SIDE
    noise = 0.9 * rng.standard_normal((side, side, 1)) + 0.44 * rng.standard_normal((side, side, 3))
    return f.to_bytes(128 + NOISE_SIGMA * noise, 1)


def _expose(rng: Generator, picture: np.ndarray, strength: float) -> np.ndarray:
    saturation = 0.0 if rng.random() < 0.08 * strength else np.exp(rng.normal(0, 0.35 * strength))
    swirl = rng.normal(0, 0.15 * strength, (3, 3))
    matrix = 1 / 3 + (saturation * np.eye(3) + saturation * swirl) @ (np.eye(3) - 1 / 3)
    picture = cv2.transform(picture, f.colour(rng, 0.5, 0.5, 0.05 * strength)[:, None] * 2 * matrix)
    mean = np.mean(cv2.mean(picture)[:3]) / 255
    target = np.clip(mean * np.exp(rng.normal(0, 0.25 * strength)), min(mean, 0.2), max(mean, 0.86))
    contrast, gamma = np.exp(strength * rng.normal(0, (0.25, 0.2)).clip(-0.45, 0.45))
    curve = (np.linspace(0, 1, 256) / max(mean, 0.02)) ** gamma
    curve = target * (1 + (curve - 1) * contrast * min(1, 0.65 / max(target, 0.02)) ** 0.5)
    return cv2.LUT(picture, (255 * curve).clip(0, 255).round().astype(np.uint8))


def photograph(rng: Generator, picture: np.ndarray, strength: float = 1.0) -> np.ndarray:
    """Retake a uint8 (H, W, 3) RGB picture. ``strength``, 0 to 1, scales every change."""
    height, width = picture.shape[:2]
    picture = _expose(rng, picture, strength)
    blurred, shaken, sharpened, uneven, noisy, compressed = rng.random(6) / max(strength, 1e-6)
    if uneven < 0.35:
        light = f.to_bytes(np.exp(rng.normal(0, 0.2, (3, 3))), 128)
        picture = cv2.multiply(picture, f.spread(cv2.resize(light, (width, height))), scale=1 / 128)
    if blurred < 0.3:
        picture = f.blur(picture, f.log_uniform(rng, 0.45, 1.5))
    elif shaken < 0.08:
        picture = cv2.blur(picture, (1, 3) if rng.random() < 0.5 else (3, 1))
    elif sharpened < 0.3:
        amount = rng.uniform(0.3, 1.3)
        picture = cv2.addWeighted(picture, 1 + amount, f.blur(picture, 1), -amount, 0)
    if noisy < 0.45:
        noise = _sensor_noise()
        if max(height, width) >= NOISE_SIDE:
            noise = np.tile(noise, (height // NOISE_SIDE + 1, width // NOISE_SIDE + 1, 1))
        y, x = rng.integers(noise.shape[0] - height), rng.integers(noise.shape[1] - width)
        share = f.log_uniform(rng, 1, 8) / NOISE_SIGMA
        picture = cv2.addWeighted(
            picture, 1, noise[y : y + height, x : x + width], share, -128 * share
        )
    if compressed < 0.4:
        _, data = cv2.imencode(
            ".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(35, 95))]
        )
        picture = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
    return picture
