import copy

import numpy as np
import pytest

import tinygrad_ce as tg
from tests.helpers import close, leaf, mlp

SETTINGS = [
    ("SGD", {}),
    ("SGD", {"momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"momentum": 0.9, "nesterov": True}),
    ("Adam", {"betas": (0.8, 0.9), "eps": 0.01, "weight_decay": 0.1}),
    ("AdamW", {"weight_decay": 0.5}),
    ("RMSprop", {"eps": 0.01, "weight_decay": 0.1}),
    ("RMSprop", {"momentum": 0.5, "centered": True, "alpha": 0.8}),
]
# Two steps at rate 0.1 on w²/2 from w = 1, worked from each method's published formula.
M, V = 0.8 * 0.22 + 0.2 * 1.1 * (W := 1 - 0.11 / 1.11), 0.9 * 0.121 + 0.1 * (1.1 * W) ** 2
R = 1 - 0.11 / 0.12
TWO_STEPS = [
    0.81,
    0.89 - 0.1 * (0.9 * 1.1 + 0.7 * 1.1 * 0.89),
    0.81 - 0.1 * (0.81 + 0.9 * (0.9 + 0.81)),
    W - 0.1 * (M / 0.36) / ((V / 0.19) ** 0.5 + 0.01),
    0.85 * 0.95 - 0.1 * (0.175 / 0.19) / ((0.000999 + 0.001 * 0.85**2) / 0.001999) ** 0.5,
    R - 0.1 * 1.1 * R / ((0.99 * 0.0121 + 0.01 * (1.1 * R) ** 2) ** 0.5 + 0.01),
    0.75 - 0.1 * (1.25 + 0.75 / (0.16 + 0.2 * 0.75**2 - 0.31**2) ** 0.5),
]


@pytest.mark.parametrize(("setting", "expected"), list(zip(SETTINGS, TWO_STEPS, strict=True)))
def test_two_steps_follow_the_formula(setting, expected):
    w = leaf(1.0)
    optimizer = getattr(tg.optim, setting[0])([w], lr=0.1, **setting[1])
    for _ in range(2):
        optimizer.zero_grad()
        (w**2 / 2).backward()
        optimizer.step()
    close(w, expected, 1e-7)


@pytest.mark.parametrize(("name", "settings"), SETTINGS)
def test_parameters_that_step_at_different_times_match_pytorch(name, settings):
    def run(library):
        rng = np.random.default_rng(0)
        shapes = (), (3, 2), (4,), (130, 130)
        params = [library.tensor(rng.normal(size=s), requires_grad=True) for s in shapes]
        optimizer = getattr(library.optim, name)(params, lr=0.05, **settings)
        for step in range(12):
            optimizer.zero_grad()
            sum(p.sin().sum() for i, p in enumerate(params) if step % 5 != i).backward()
            optimizer.step()
            params[1].data *= 0.9
        return params

    for ours, theirs in zip(run(tg), run(pytest.importorskip("torch")), strict=True):
        close(ours, theirs.detach().numpy(), 1e-8, 1e-12)


def test_a_parameter_steps_alike_alone_and_among_others():
    a, b, alone = leaf([1.0, 2.0]), leaf(3.0), leaf(3.0)
    optimizers = tg.optim.Adam([a, b], 0.1), tg.optim.Adam([alone], 0.1)
    for step in range(6):
        a.grad = b.grad = alone.grad = None
        (a.sum() + (b**2 + alone**2 if step % 3 != 1 else 0)).backward()
        b.data, alone.data = b.data / 2, alone.data / 2
        for optimizer in optimizers:
            optimizer.step()
    assert b.item() == alone.item()
    assert [optimizers[0].state[p]["step"] for p in (a, b)] == [6, 4]


@pytest.mark.parametrize(("name", "settings"), SETTINGS)
def test_saving_loading_and_going_on_is_never_stopping(name, settings, tmp_path):
    x = tg.randn(8, 3)

    def start():
        model = mlp(3, 5, 2).append(tg.nn.BatchNorm1d(2))
        optimizer = getattr(tg.optim, name)(model.parameters(), lr=0.05, **settings)
        return model, optimizer, tg.optim.lr_scheduler.CosineAnnealingLR(optimizer, 20)

    def train(model, optimizer, scheduler):
        for _ in range(5):
            optimizer.zero_grad()
            (model(x) - x[:, :2]).square().mean().backward()
            optimizer.step()
            scheduler.step()
            yield model(x).tolist()

    parts, resumed = start(), start()
    list(train(*parts))
    tg.save([part.state_dict() for part in parts], tmp_path / "all")
    twin = copy.deepcopy(parts)
    for part, state in zip(resumed, tg.load(tmp_path / "all"), strict=True):
        part.load_state_dict(state)
    assert list(train(*parts)) == list(train(*resumed)) == list(train(*twin))


def test_another_optimizers_state_is_refused():
    w = leaf([1.0])
    adam, w.grad = tg.optim.Adam([w]), [1.0]
    adam.step()
    with pytest.raises(ValueError, match=r"no exp_avg for a shape of \(2,\)"):
        tg.optim.Adam([leaf([1.0, 2.0])]).load_state_dict(adam.state_dict())
    with pytest.raises(ValueError, match="momentum"):
        tg.optim.SGD([w]).load_state_dict(adam.state_dict())


def test_the_schedules_follow_their_closed_forms():
    schedules = tg.optim.lr_scheduler
    step = schedules.StepLR(tg.optim.SGD([leaf(1.0)], lr=2), 3, 0.5)
    cosine = schedules.CosineAnnealingLR(tg.optim.SGD([leaf(1.0)], lr=2), 5, eta_min=1)
    for epoch in range(14):
        close(step.get_last_lr(), [2 * 0.5 ** (epoch // 3)])
        close(cosine.get_last_lr(), [1.5 + np.cos(np.pi * epoch / 5) / 2])
        step.step()
        cosine.step()
