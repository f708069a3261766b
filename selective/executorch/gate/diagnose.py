"""ExecuTorch's messages, with what the user gave to tell their causes apart."""

from __future__ import annotations

from pathlib import Path

from selective.executorch.gate import causes, error_codes
from selective.executorch.gate.builds import held_plan
from selective.executorch.gate.needs import plan_of
from selective.executorch.libraries import load_offer
from selective.executorch.plan import plan_kernels
from selective.gate.cause_table import read_causes
from selective.gate.lock import Lock
from selective.gate.messages import Given, Rules, bound


def log_rules(given: Given) -> Rules:
    offer, held = load_offer(given.kernels), given.held
    plan = plan_of(held, offer) if isinstance(held, Lock) else None
    if isinstance(held, Path):
        plan, _ = held_plan(held, offer)
    needed = plan_kernels(given.models) if given.models else None
    rules = bound(causes.RULES | error_codes.RULES, causes.KernelEvidence(offer, plan, needed))
    return rules | read_causes(Path(__file__).with_name("causes.yaml"))
