"""A model's programs, run as the saved model will run them, and lowered."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from selective.compiler.pipeline import CompileOptions, lowered_programs
from selective.core.errors import InputError
from selective.export.generator.caches import CacheLayout
from selective.export.generator.log_mel import LogMel
from selective.export.generator.methods import Plan, as_generator
from selective.export.generator.programs import Lengths, Programs, lengths_to_cover
from selective.export.generator.rooms import ROWS
from selective.export.generator.steps import Encode, Step, decode
from selective.graph.arrays import Computed
from selective.graph.module import Module
from selective.graph.schemas import Schemas


class Conversion:
    def __init__(
        self,
        model: Any,
        max_length: int,
        sources: Sequence[torch.Tensor],
        log_mel: LogMel | None,
        files: ExitStack,
    ) -> None:
        """`sources` are inputs for the encoder, if there is one, with the most general first."""
        self.max_length = max_length
        encode = Encode(model, log_mel)
        encoded = [encode(each) for each in sources]
        one_token = torch.zeros((1, 1), dtype=torch.int64)
        first = decode(model, one_token, None, encoded[0][-1] if sources else None)
        self.layout = CacheLayout(first.get("past_key_values"), 1, max_length)
        self.vocabulary: int = first.logits.shape[-1]
        self._fixed: Sequence[torch.Tensor] = encoded[0] if sources else ()
        if any(each.dtype != torch.float32 for each in (*self.layout.growing, *self._fixed)):
            raise InputError("its cache is not float32", hint="Load it without quantization.")
        self._input_rank = sources[0].ndim if sources else 0
        self._encode = Programs(encode, ["inputs"], files)
        self._step = Programs(Step(model, self.layout), ["ids", "past", "source"], files)
        self._growing = [self._room_like(each) for each in self.layout.growing]
        self._past = 0

        for each in sources:
            if not self._encode.takes([each]):
                self._encode.add([each], f"an encoder's input of shape {list(each.shape)}")
        # Export does not look at the rooms' rows, and would store them as examples.
        rooms = [each.narrow(ROWS, 0, 1).clone() for each in (*self._growing, *self._fixed)]
        rows = [each[-1].shape[ROWS] for each in encoded] or [2]
        self.examples: list[Lengths] = []
        """What each program of `forward` was exported for."""
        for case in lengths_to_cover(max_length, self.layout.windows, rows):
            leaves = [torch.zeros((1, case.new), dtype=torch.int64), case.past, case.source, *rooms]
            if not self._step.takes(leaves):
                self._step.add(leaves, str(case))
                self.examples.append(case)

    def _room_like(self, tensor: torch.Tensor) -> torch.Tensor:
        # NumPy's zeros take no memory until they are written to.
        shape = (*tensor.shape[:ROWS], self.max_length, tensor.shape[-1])
        return torch.from_numpy(np.zeros(shape, np.float32))

    def reset(self, past: int = 0) -> None:
        self._past = past

    def encode(self, inputs: torch.Tensor) -> None:
        self._fixed, self._past = self._encode.run([inputs]), 0

    def forward(self, ids: torch.Tensor) -> Any:
        source = self._fixed[-1].shape[ROWS] if self._fixed else 1
        (logits,) = self._step.run([ids, self._past, source, *self._growing, *self._fixed])
        self._past += ids.shape[1]
        return logits

    def module(
        self, extra_files: Mapping[str, bytes], options: CompileOptions, schemas: Schemas
    ) -> Module:
        both = {"forward": self._step, "encode": self._encode}
        methods = {name: [each.stored for each in own.all] for name, own in both.items() if own.all}
        shapes = [tuple(each.shape) for each in self._growing]
        plan = Plan(self.max_length, shapes, len(self._fixed), self._input_rank)
        module = lowered_programs(methods, options, schemas, has_exact_ranges=True)
        stored = {name: _storage(content) for name, content in extra_files.items()}
        return replace(as_generator(module, plan, schemas), extra_files=stored)


def _storage(content: bytes) -> Computed:
    return Computed(len(content), lambda: np.frombuffer(content, np.uint8))
