import numpy as np
import pytest

import tinygrad_ce as tg
import tinygrad_ce.nn.functional as F
from tests.helpers import leaf
from tinygrad_ce import nn

Z = np.zeros((2, 3))
REFUSALS = {
    r"\(2, 3\) and \(2, 3\).*Transpose": lambda: tg.matmul(Z, Z),
    r"\(2, 3\) and \(2,\).*broadcast": lambda: tg.add(Z, [1, 2]),
    r"\(3, 1\).*\(3,\).*squeeze\(1\)": lambda: F.mse_loss(tg.ones(3, 1), tg.ones(3)),
    r"with_logits got predictions": lambda: F.binary_cross_entropy_with_logits(Z, Z[0]),
    r"label 3.*0 to 2": lambda: F.cross_entropy(Z, [0, 3]),
    r"label -1.*0 to 2": lambda: F.nll_loss(Z, [0, -1]),
    r"integer labels": lambda: F.cross_entropy(Z, [0.0, 1.0]),
    r"squeeze\(-1\)": lambda: F.cross_entropy(Z, [[0], [1]]),
    r"one weight for each class": lambda: F.cross_entropy(Z, [0, 1], [1.0]),
    r"2.0 as a probability": lambda: F.binary_cross_entropy([2.0], [1.0]),
    r"reduction='avg'": lambda: F.mse_loss(Z, Z, reduction="avg"),
    r"\.sum\(\) or \.mean\(\)": lambda: (leaf(Z) * 2).backward(),
    r"no graph": lambda: tg.tensor(1.0).backward(),
    r"only floats have derivatives": lambda: tg.tensor([1], requires_grad=True),
    r"listed twice": lambda: tg.optim.SGD([w := leaf(1.0), w]),
    r"np.median has no gradient": lambda: np.median(leaf(Z)),
    r"no_grad": lambda: leaf(1.0).add_(1),
    r"dim=2 is out of range": lambda: tg.sum(Z, 2),
    r"CPU only": lambda: nn.Linear(1, 1).to("cuda"),
    r"has no 'Conv3d'.*part of PyTorch": lambda: nn.Conv3d,
    r"Tensor has no 'unfold'": lambda: leaf(Z).unfold,
    r"exp\(\).*'base'": lambda: tg.exp(Z, base=2),
    r"Linear\(.*at '1'.*\(2, 3\).*\(1, 4\)": lambda: nn.Sequential(nn.ReLU(), nn.Linear(4, 1))(Z),
    r"Conv2d.*\(1, 2, 4, 4\).*\(8, 3, 3, 3\)": lambda: nn.Conv2d(3, 8, 3)(tg.ones(1, 2, 4, 4)),
    r"MaxPool2d.*\(1, 1, 2, 3\).*\(4, 4\)": lambda: nn.MaxPool2d(4)(tg.ones(1, 1, 2, 3)),
    r"BatchNorm1d.*\(2, 3\).*\(N, 4\)": lambda: nn.BatchNorm1d(4)(Z),
    r"model.eval\(\)": lambda: nn.BatchNorm1d(3)(Z[:1]),
    r"LayerNorm.*\(2, 3\).*\(2,\)": lambda: nn.LayerNorm(2)(Z),
    r"Embedding.*index -1": lambda: nn.Embedding(3, 2)([-1]),
    r"not logits": lambda: tg.multinomial([-1.0, 2.0], 1),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_the_error_names_the_cause(message):
    kinds = ValueError, TypeError, RuntimeError, IndexError, AttributeError
    with pytest.raises(kinds, match=message):
        REFUSALS[message]()


@pytest.mark.parametrize(
    "use",
    [lambda x, m: x - m, lambda x, m: m - x, lambda x, m: x / m, lambda x, m: x < m, tg.maximum],
)
def test_the_pair_of_values_and_indices_is_not_taken_for_a_tensor(use):
    x = tg.randn(3, 4)
    with pytest.raises(TypeError, match=r"Add \.values"):
        use(x, x.max(1, keepdim=True))


def test_a_negative_power_of_an_integer_is_not_blamed_on_the_shapes():
    with pytest.raises(RuntimeError, match="integers and a negative exponent"):
        tg.tensor(2) ** tg.tensor(-1)
    with pytest.raises(ValueError, match="do not broadcast"):
        tg.tensor([2, 3]) ** tg.tensor([1, 2, 3])


def test_a_caret_for_a_power_names_the_right_operator():
    for power in (lambda x: x ^ 2, lambda x: 2 ^ x):
        with pytest.raises(TypeError, match=r"write \*\*"):
            power(tg.tensor(3.0))
    assert (tg.tensor(3) ^ 2).item() == 1
