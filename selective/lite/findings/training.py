"""Models that were exported for training: they run, and give wrong answers."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from selective.catalog.recipe import matches
from selective.core.bytecode import Contents, Dictionary
from selective.core.findings import ERROR, EVALUATE, TRAINING, Finding
from selective.core.inputs import Source
from selective.graph.ir import family_of
from selective.graph.lifting.sites import call_sites
from selective.lite.findings.calls import chosen_functions
from selective.lite.findings.context import Context
from selective.lite.findings.models import stored_objects
from selective.lite.findings.obstacles import Arguments, Odds, odds_of
from selective.lite.findings.paths import Paths


class _Layer(NamedTuple):
    effect: str
    operators: Collection[str]


_LAYERS = (
    _Layer(
        "drops values at random",
        (
            *("aten::dropout*", "aten::alpha_dropout*", "aten::feature_*dropout*"),
            *("aten::native_dropout", "aten::native_dropout.*", "aten::_fused_dropout*"),
            *("aten::scaled_dot_product_attention*", "aten::_scaled_dot_product_*"),
            *("aten::lstm.*", "aten::gru.*", "aten::rnn_tanh.*", "aten::rnn_relu.*"),
            *("aten::quantized_lstm.*", "aten::quantized_gru.*"),
        ),
    ),
    # What stochastic depth and decomposed dropout call. Sampling has a tensor of probabilities.
    _Layer("draws a random mask", ("aten::bernoulli.p", "aten::bernoulli*.float*")),
    _Layer("takes a random slope", ("aten::rrelu*",)),
    _Layer(
        "takes the input's statistics in place of the stored ones",
        (
            *("aten::batch_norm", "aten::native_batch_norm*", "aten::_batch_norm_impl_index*"),
            *("aten::_native_batch_norm_legit", "aten::_native_batch_norm_legit.out"),
            *("aten::_native_batch_norm_legit_functional", "aten::_batch_norm_with_update*"),
            "aten::instance_norm",
        ),
    ),
)
# A call is as in evaluation if it has any of these arguments, with one of these values.
_SWITCHED_OFF: dict[str, Collection[object]] = {
    **dict.fromkeys(("train", "training", "use_input_stats"), (False,)),
    **dict.fromkeys(("p", "dropout", "dropout_p"), (0,)),
    # Dropout comes between a recurrent network's layers.
    "num_layers": (1,),
}


def training_mode(source: Source, context: Context) -> Iterator[Finding]:
    """Where the code does not settle it, the `training` flags of the stored modules do."""
    model = source.model
    if not (model and model.code) or source.allow_training:
        return
    effects = {
        name: layer.effect
        for name in model.operators
        for layer in _LAYERS
        if matches(name, layer.operators) and not family_of(name).endswith("_backward")
    }
    if not effects:
        return
    paths = Paths(source, model, context)
    least = Odds.MAYBE if _has_training_module(model.code) else Odds.SURELY
    for function in chosen_functions(model):
        live = {
            site.operator
            for site in call_sites(function)
            if site.operator in effects and (schema := context.schemas.get(site.operator))
            if (arguments := paths.arguments(site)) is not None
            if _odds_of_training({each.name for each in schema.parameters}, arguments) >= least
        }
        for name in sorted(live):
            message = f"{function.name[:100]} is in training mode: {name} {effects[name]}"
            yield Finding(ERROR, TRAINING, source.name, message, EVALUATE, name)


def _odds_of_training(parameters: Collection[str], arguments: Arguments) -> Odds:
    # With nothing stored, as in an instance norm, a layer takes the input's statistics in any mode.
    if odds_of(arguments.get("running_mean"), (None,)) == Odds.SURELY:
        return Odds.NEVER
    off = (odds_of(arguments.get(n), _SWITCHED_OFF[n]) for n in parameters if n in _SWITCHED_OFF)
    return Odds(Odds.SURELY - max(off, default=Odds.NEVER))


def _has_training_module(code: Contents) -> bool:
    states = (each.state for each in stored_objects(code) if isinstance(each.state, Dictionary))
    return any(key == "training" and value is True for each in states for key, value in each.items)
