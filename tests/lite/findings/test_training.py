"""A layer is a finding exactly if it would give other answers after `eval()`."""

import pytest
import torch
from torch import nn

# Its effect on dtypes is not known, so code that has it is not followed.
UNFOLLOWED = "torch.ops.aten.set_data(x, x)"
STATISTICS = "x, None, None, self.mean, self.mean"


class Attention(nn.Module):
    def __init__(self, dropout, need_weights):
        super().__init__()
        self.layer, self.need_weights = nn.MultiheadAttention(4, 2, dropout), need_weights

    def forward(self, x):
        return self.layer(x, x, x, need_weights=self.need_weights)[0]


class Wrapper(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return self.layer(x)


class Unfollowed(Wrapper):
    def forward(self, x):
        torch.ops.aten.set_data(x, x)
        return self.layer(x)


# Each with whether training changes its answers.
LAYERS = {
    "dropout": (lambda: nn.Dropout(0.5), True),
    "in place": (lambda: nn.Dropout(0.5, inplace=True), True),
    "no dropout": (lambda: nn.Dropout(0.0), False),
    "feature": (lambda: nn.Dropout1d(0.5), True),
    "alpha": (lambda: nn.AlphaDropout(0.5), True),
    "feature alpha": (lambda: nn.FeatureAlphaDropout(0.5), True),
    "rrelu": (nn.RReLU, True),
    "batch norm": (lambda: nn.BatchNorm1d(4), True),
    "untracked batch norm": (lambda: nn.BatchNorm1d(4, track_running_stats=False), False),
    "instance norm": (lambda: nn.InstanceNorm1d(4), False),
    "tracked instance norm": (lambda: nn.InstanceNorm1d(4, track_running_stats=True), True),
    "lstm": (lambda: nn.LSTM(4, 4, 2, dropout=0.5), True),
    "gru": (lambda: nn.GRU(4, 4, 2, dropout=0.5), True),
    "rnn": (lambda: nn.RNN(4, 4, 2, dropout=0.5), True),
    "one layer": (lambda: nn.GRU(4, 4, 1, dropout=0.5), False),
    "plain lstm": (lambda: nn.LSTM(4, 4, 2), False),
    "attention": (lambda: Attention(0.5, need_weights=False), True),
    "attention with weights": (lambda: Attention(0.5, need_weights=True), True),
    "plain attention": (lambda: Attention(0.0, need_weights=False), False),
}


@pytest.fixture
def live(found):
    return lambda path: [each.subject for each in found(path) if each.code == "training-mode"]


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_is_refused_if_training_changes_it(saved, live, name):
    make, changes = LAYERS[name]
    x = torch.randn(3, 4, 4)
    for is_training in (True, False):
        # A wrapper that was left in training mode changes nothing.
        module = Wrapper(make().train(is_training))
        for exported in (torch.jit.script(module), torch.jit.trace(module, x, check_trace=False)):
            assert bool(live(saved(exported))) == (changes and is_training)


@pytest.mark.parametrize(
    ("call", "is_live"),
    [
        ("dropout(x, 0.5, True)", True),
        ("native_dropout(x, 0.5, True)", True),
        ("native_dropout(x, 0.5, None)", True),
        ("native_dropout(x, 0.5, False)", False),
        ("bernoulli(x, 0.5)", True),
        ("bernoulli_(x, 0.9)", True),
        ("bernoulli(x)", False),
        ("rrelu_with_noise(x, x, 0.1, 0.3, True)", True),
        ("rrelu_with_noise_functional(x, x, 0.1, 0.3, True)", True),
        ("rrelu_with_noise(x, x)", False),
        ("_scaled_dot_product_attention_math(x, x, x, None, 0.1)", True),
        ("_scaled_dot_product_flash_attention_for_cpu(x, x, x)", False),
        (f"native_batch_norm({STATISTICS}, True, 0.1, 1e-5)", True),
        (f"_native_batch_norm_legit({STATISTICS}, True, 0.1, 1e-5)", True),
        (f"_native_batch_norm_legit({STATISTICS}, False, 0.1, 1e-5)", False),
        (f"_native_batch_norm_legit_functional({STATISTICS}, True, 0.1, 1e-5)", True),
        (f"_native_batch_norm_legit_no_training({STATISTICS}, 0.1, 1e-5)", False),
        (f"_batch_norm_with_update({STATISTICS}, 0.1, 1e-5)", True),
        (f"_batch_norm_no_update({STATISTICS}, 0.1, 1e-5)", False),
        # What torch.export makes of an instance norm.
        ("_native_batch_norm_legit(x, None, None, True, 0.1, 1e-5)", False),
        ("native_batch_norm(x, None, None, None, None, True, 0.1, 1e-5)", False),
    ],
)
@pytest.mark.parametrize("before", ["pass", UNFOLLOWED])
def test_the_decomposed_forms(model_of, live, call, is_live, before):
    model = model_of(before, f"return torch.ops.aten.{call}", mean=torch.ones(4), training=False)
    assert bool(live(model)) == is_live


@pytest.mark.parametrize("name", ["dropout", "batch norm", "attention with weights"])
@pytest.mark.parametrize("is_training", [True, False])
def test_stored_flags_decide_where_the_code_is_not_followed(saved, live, name, is_training):
    module = torch.jit.script(Unfollowed(LAYERS[name][0]()).train(is_training))
    assert bool(live(saved(module))) == is_training
    assert bool(live(saved(module, flatbuffer=True))) == is_training


def test_every_command_refuses_it_unless_the_project_allows_it(saved, run_cli, write, monkeypatch):
    model = saved(torch.jit.script(nn.Dropout(0.5)))
    monkeypatch.chdir(model.parent)
    check = ["check", "--no-lock", "--deny", "aten::erf"]
    for command, code in ((["audit"], 1), (check, 1), (["lock"], 2), (["build", "-o", "out"], 2)):
        run = run_cli(*command, model)
        assert (run.code, "training mode: aten::dropout" in run.out + run.err) == (code, True)
    for project, code in {
        "models: [{path: model.ptl, allow_training: false}]": 2,
        "models: [{path: model.ptl, allow_training: true}]": 0,
        "models: [model.ptl]\nallow_training: true": 0,
    }.items():
        write("selective.yaml", f"version: 1\n{project}")
        assert run_cli("lock").code == code
    assert run_cli("check").code == 0
    write("selective.yaml", "version: 1\nallow_training: perhaps")
    assert "selective.yaml:2: allow_training is 'perhaps'" in run_cli("lock").err
