"""Writes VDIF frames, and correlates with NumPy."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
LEVELS = {
    1: np.array([-1.0, 1.0]),
    2: np.array([-3.316505, -1, 1, 3.316505]),
    4: (np.arange(16) - 8) / 2.95,
    8: (np.arange(256) - 127.5) / 35.5,
    16: (np.arange(65536) - 32767.5) / 9088,
}


@dataclass(frozen=True)
class Recorder:
    bits: int = 2
    channels: int = 1
    is_complex: bool = False
    samples_per_frame: int = 320
    frames_per_second: int = 100
    legacy: bool = False
    states_rate: bool = False
    epoch: int = 40

    @property
    def rate(self) -> int:
        return self.samples_per_frame * self.frames_per_second

    def codes(self, rng: np.random.Generator, frames: int) -> Array:
        """[sample][channel][component]"""
        shape = (frames * self.samples_per_frame, self.channels, 1 + self.is_complex)
        return rng.integers(1 << self.bits, size=shape, dtype="<u2" if self.bits > 8 else np.uint8)

    def values(self, codes: Array) -> Array:
        """[channel][sample]"""
        levels = LEVELS[self.bits][codes].T
        return np.array(levels[0] + 1j * levels[1] if self.is_complex else levels[0])

    def frames(self, codes: Array, thread: int = 0, tick: int = 0) -> list[bytes]:
        """The first is `tick` frames after the epoch."""
        shifts = np.arange(0, 8, self.bits, dtype=np.uint8)
        packed = (
            (codes.reshape(-1, shifts.size) << shifts).sum(axis=1, dtype=codes.dtype).view(np.uint8)
        )
        payloads = packed.reshape(len(codes) // self.samples_per_frame, -1)
        return [
            self.header(thread, tick + index, payload.size) + payload.tobytes()
            for index, payload in enumerate(payloads)
        ]

    def header(self, thread: int, tick: int, payload_bytes: int) -> bytes:
        second, frame = divmod(tick, self.frames_per_second)
        size = 16 if self.legacy else 32
        bandwidth_khz = self.rate // (1000 if self.is_complex else 2000)
        words = [
            self.legacy << 30 | second,
            self.epoch << 24 | frame,
            (self.channels.bit_length() - 1) << 24 | (size + payload_bytes) // 8,
            self.is_complex << 31 | (self.bits - 1) << 26 | thread << 16 | 0x4142,
            3 << 24 | bandwidth_khz if self.states_rate else 0,
        ]
        return struct.pack("<5I12x", *words)[:size]


def cross(spectra: Array) -> Array:
    """From [stream][block][channel] to [channel][baseline]."""
    j, i = np.tril_indices(len(spectra))
    return np.array(np.einsum("iac,jac->cij", spectra, spectra.conj())[:, i, j])


def spectra_of(
    streams: Array, length: int, rate: float = 1, delays: Array | None = None, lo: float = 0
) -> Array:
    """[stream][block][channel]"""
    count = streams.shape[1]
    n = np.arange(length)
    starts = np.arange(count // length)[:, None] * length
    signed = np.where(n < length / 2, n, n - length)
    spectra = []
    for index, stream in enumerate(streams):
        tau = np.polynomial.Polynomial([0] if delays is None else delays[index])
        position = starts - rate * tau((starts + length / 2) / rate)
        whole = np.floor(position + 0.5).astype(int)
        at = whole + n
        block = np.where((at >= 0) & (at < count), stream[at.clip(0, count - 1)], 0)
        block = block * np.exp(-2j * np.pi * (lo * tau((starts + n) / rate) % 1))
        spectra.append(
            np.fft.fft(block) * np.exp(2j * np.pi * signed * (position - whole) / length)
        )
    return np.array(spectra)[..., : length if np.iscomplexobj(streams) else length // 2]
