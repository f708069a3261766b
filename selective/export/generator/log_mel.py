"""The step from audio to log-mel features, with the settings of a feature extractor."""

from __future__ import annotations

from typing import Any

import torch

from selective.core.errors import InputError

_SETTINGS = ("n_fft", "hop_length", "n_samples", "mel_filters")
# In powers of ten: the quietest power, and the most that any may be below the loudest.
_FLOOR, _RANGE = 1e-10, 8.0


class LogMel(torch.nn.Module):
    """Shorter audio is padded with silence."""

    def __init__(self, extractor: Any) -> None:
        super().__init__()
        if not all(hasattr(extractor, name) for name in _SETTINGS):
            raise InputError(
                "log_mel needs a feature extractor like Whisper's",
                hint="Pass the model's own as `processor`.",
            )
        self.extractor = extractor
        self.window = torch.nn.Buffer(torch.hann_window(extractor.n_fft))
        self.filters = torch.nn.Buffer(torch.tensor(extractor.mel_filters.T.copy()).float())

    def forward(self, audio: torch.Tensor) -> torch.Tensor:
        settings = self.extractor
        torch._check(audio.shape[1] <= settings.n_samples)  # type: ignore[no-untyped-call]
        padded = torch.cat([audio, audio.new_zeros(1, settings.n_samples)], 1)
        whole = padded.narrow(1, 0, settings.n_samples)
        spectrum = torch.stft(
            whole, settings.n_fft, settings.hop_length, window=self.window, return_complex=True
        )
        power = torch.view_as_real(spectrum)[:, :, :-1].square().sum(-1)
        levels = (self.filters @ power).clamp(min=_FLOOR).log10()
        return torch.maximum(levels, levels.amax() - _RANGE) / 4 + 1

    def expected(self, audio: torch.Tensor) -> Any:
        """What the extractor itself gives."""
        rate = self.extractor.sampling_rate
        found = self.extractor(audio[0].numpy(), sampling_rate=rate, return_tensors="pt")
        return found["input_features"]
