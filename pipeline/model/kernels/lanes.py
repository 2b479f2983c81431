"""Moving tokens in and out of vector lanes, and the arithmetic that several kernels share."""

import numpy as np

from pipeline.model.kernels.runtime import helper
from pipeline.model.kernels.simd import Block, if_positive, maximum, shift_exponent, store, zeros

_ROUNDER = 1.5 * 2**23  # adding it leaves a float32's nearest integer in the lowest bits


@helper
def scratch(blocks: int, shape: Block) -> np.ndarray:
    """Unset [blocks, rows, width], aligned so that no vector straddles two cache lines."""
    size = blocks * shape.rows * shape.width
    memory = np.empty(size + 16, np.float32)
    skip = (64 - np.int64(memory.ctypes.data) % 64) // 4
    return memory[skip : skip + size].reshape(blocks, shape.rows, shape.width)


@helper
def cleared(blocks: np.ndarray, shape: Block) -> np.ndarray:
    for b in range(len(blocks)):
        store(blocks, b, zeros(shape))
    return blocks


@helper
def to_lanes(source: np.ndarray, slots: np.ndarray, blocks: np.ndarray, shape: Block) -> None:
    """blocks[b, :, lane] = source[slots[b, lane]], or zeros where the slot is -1."""
    for b in range(len(slots)):
        for lane in range(shape.width):
            slot = slots[b, lane]
            if slot >= 0:
                for i in range(shape.rows):
                    blocks[b, i, lane] = source[np.uint32(slot), i]
            else:
                for i in range(shape.rows):
                    blocks[b, i, lane] = 0


@helper
def from_lanes(blocks: np.ndarray, slots: np.ndarray, target: np.ndarray, shape: Block) -> None:
    """The way back from `to_lanes`."""
    for b in range(len(slots)):
        for lane in range(shape.width):
            slot = slots[b, lane]
            if slot >= 0:
                for i in range(shape.rows):
                    target[np.uint32(slot), i] = blocks[b, i, lane]


@helper
def consecutive(start: int, stop: int, width: int) -> np.ndarray:
    """Slots that hold start..stop in order, [blocks, width]."""
    slots = np.empty((-((start - stop) // width), width), np.int32)
    for b in range(len(slots)):
        for lane in range(width):
            slot = start + b * width + lane
            slots[b, lane] = slot if slot < stop else -1
    return slots


@helper
def relu(x: Block) -> Block:
    return maximum(0.0, x)


@helper
def exp2(x: Block) -> Block:
    """2 ** x for x <= 0, to float32 precision; exactly 0 below -60, which avoids denormals."""
    rounded = x + _ROUNDER
    f = x - (rounded - _ROUNDER)
    high = 5.5503324e-2 + f * (9.6184377e-3 + f * (1.3398874e-3 + f * 1.5353362e-4))
    power = 1.0 + f * (0.69314718 + f * (0.24022648 + f * high))
    return if_positive(shift_exponent(power, rounded), x + 60.0)
