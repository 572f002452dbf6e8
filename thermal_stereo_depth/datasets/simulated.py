"""An endless, seeded supply of labelled training crops from the simulator."""

from dataclasses import replace
from functools import lru_cache, partial

import cv2
import numpy as np
from numpy.random import Generator

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.datasets.samples import LabelledPair
from thermal_stereo_depth.geometry.camera import Camera, pinhole_matrix
from thermal_stereo_depth.geometry.poses import rigid_pose, rotation_from_vector
from thermal_stereo_depth.simulation.scenes import clutter_scene, log_uniform, street_scene
from thermal_stereo_depth.simulation.sensor import Sensor
from thermal_stereo_depth.simulation.views import CameraView

_MARGIN = 32  # Scenes are rendered this much taller, and twice this much wider, than a crop.
_STREET_SHARE = 0.4


class SimulatedCrops:
    """Crops of ray-cast scenes, each seen through a new pair of cameras.

    Ray casting costs more than a training step, so crops come from a window of `pool` scenes
    that moves on by one every `reuse` crops. Crop n depends on n and the seed alone.
    """

    def __init__(
        self, size: tuple[int, int], disparity_range: int, *, pool: int, reuse: int, seed: int
    ) -> None:
        self._size, self._pool, self._reuse, self._seed = size, pool, reuse, seed
        scene_size = (size[0] + 2 * _MARGIN, size[1] + _MARGIN)
        self._scene = lru_cache(2 * pool)(partial(_render, scene_size, disparity_range, seed))

    def crop(self, index: int, vertical_error: float = 0.35) -> LabelledPair:
        """Return crop number `index`, of a rig typically out of line by that many pixels."""
        rng = np.random.default_rng([self._seed, 0, index])
        pair = self._window(index, vertical_error, rng)
        chance = rng.random()
        if chance < 0.015:  # Unrelated views and blank ones teach the confidence to say "unknown".
            pair = _unmatchable(pair.left, self._window(index, vertical_error, rng).right[::-1])
        elif chance < 0.03:
            blank = np.full_like(pair.left, pair.left.mean())
            views = [(blank, blank), (pair.left, blank), (blank, pair.right)]
            pair = _unmatchable(*views[rng.integers(3)])
        return _photograph(pair, rng)

    def _window(self, index: int, vertical_error: float, rng: Generator) -> LabelledPair:
        scene = self._scene(index // self._reuse + int(rng.integers(self._pool)))
        width, height = self._size
        top, start = rng.integers(2, _MARGIN - 1), rng.integers(_MARGIN, 2 * _MARGIN + 1)
        # Sliding the right window adds a constant, as a search from below zero does.
        slide = int(rng.integers(start - 2 * _MARGIN, _MARGIN // 2)) if rng.random() < 0.5 else 0
        slide = max(-slide, -int(scene.disparity.min()))
        # No real rig is rectified perfectly: the right rows sit a little high, low or askew.
        sag, tilt = rng.normal(0, [vertical_error, 0.3 / width]) * rng.choice([0.3, 1, 1.5])
        sampling = np.array([[1, 0, start + slide], [tilt, 1, top + sag - tilt * width / 2]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        right = cv2.warpAffine(
            scene.right, sampling, self._size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        window = np.s_[top : top + height, start : start + width]
        disparity = scene.disparity[window] + slide
        return LabelledPair(scene.left[window], right, disparity, scene.unmeasurable[window])


def _render(size: tuple[int, int], disparity_range: int, seed: int, index: int) -> LabelledPair:
    """Return scene number `index` in kelvin, through an ideal rectified rig."""
    rng = np.random.default_rng([seed, 1, index])
    width, height = size
    focal = log_uniform(rng, 260, 800)
    largest = disparity_range * (rng.uniform(0.15, 1.05) if rng.random() < 0.96 else 1.8)
    if rng.random() < _STREET_SHARE:
        scene, elevation = street_scene(rng), rng.uniform(0.5, 2.5)
        horizon = rng.uniform(-0.15, 0.75) * height
        turn = rotation_from_vector(rng.normal(0, [0.05, 0.3, 0.05]))
        pose = rigid_pose(turn, [rng.uniform(-0.8, 0.8), -elevation, 0])
        baseline = min(0.9 * largest * elevation / (height - horizon), log_uniform(rng, 0.25, 0.9))
    else:
        horizon, pose, baseline = height / 2, np.eye(4), 0.2
        smallest = max(largest * rng.uniform(0.02, 0.6), 1.0)
        field = (width / 2 / focal, height / 2 / focal)
        scene = clutter_scene(rng, focal * baseline / largest, focal * baseline / smallest, field)
    view = CameraView(Camera(size, pinhole_matrix(focal, focal, width / 2, horizon)))
    depth = view.depth(scene, pose)
    return LabelledPair(
        view.temperature(scene, pose),
        view.temperature(scene, pose @ rigid_pose(np.eye(3), [baseline, 0, 0])),
        np.float32(focal * baseline) / depth,
        np.isinf(depth),
    )


def _unmatchable(left: Array, right: Array) -> LabelledPair:
    return LabelledPair(left, right, np.full_like(left, np.nan), np.ones(left.shape, bool))


def _photograph(pair: LabelledPair, rng: Generator) -> LabelledPair:
    """Pass a pair in kelvin through two similar sensors and the faults of their drivers."""
    noise = log_uniform(rng, 0.01, 0.4)
    model = Sensor(
        blur=rng.uniform(0.35, 1.5),
        pixel_noise=noise,
        column_noise=noise * rng.uniform(0, 0.7),
        row_noise=noise * rng.uniform(0, 0.5),
        mottle=noise * log_uniform(rng, 0.03, 0.5),
        shading=log_uniform(rng, 0.03, 0.6),
        gain=log_uniform(rng, 15, 100),
        offset=8000,
    )
    gain_control, inverted, bordered, resampled = rng.random(4) < [0.2, 0.3, 0.1, 0.4]
    disparity, smoothing = pair.disparity, rng.uniform(0.4, 1.0)
    images: list[Array] = []
    for kelvin in (pair.left, pair.right):
        sensor = replace(
            model,
            blur=model.blur * rng.uniform(0.85, 1.15),
            gain=model.gain * rng.uniform(0.85, 1.15),
            seed=int(rng.integers(2**31)),
        )
        image: Array = sensor.capture(np.ascontiguousarray(kelvin), rng).astype(np.float32)
        if rng.random() < 0.05:  # Dead and stuck pixels.
            image.flat[rng.integers(image.size, size=rng.integers(1, 30))] = rng.choice([0, 16000])
        if resampled:  # Rectification and the camera's own filters smooth the noise too.
            image = cv2.GaussianBlur(image, (0, 0), smoothing)
        image = 16000 - image if inverted else image
        if gain_control or bordered:
            image = _to_eight_bits(image, rng)
        if bordered:
            border = _border(image.shape, rng)
            image[border] = 0
            disparity = disparity if images else np.where(border, np.float32(np.nan), disparity)
        images.append(image)
    return LabelledPair(images[0], images[1], disparity, pair.unmeasurable | np.isnan(disparity))


def _to_eight_bits(image: Array, rng: Generator) -> Array:
    low, high = np.percentile(image[::4, ::4], [0.3, 99.7]).tolist()
    level = np.clip((image - low) / (high - low + 1), 0, 1)
    return np.rint(255 * level ** rng.uniform(0.85, 1.15))


def _border(shape: tuple[int, ...], rng: Generator) -> Array:
    """Return the blank wedges that another program's rectification leaves along the edges."""
    height, width = shape
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]])
    inwards = np.sign([width / 2, height / 2] - corners) * rng.uniform(-25, 30, (4, 2))
    inside = np.zeros(shape, np.uint8)
    cv2.fillPoly(inside, [(corners + inwards).astype(np.int32)], 1)
    return inside == 0
