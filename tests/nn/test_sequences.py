"""Recurrent layers, attention and the Transformer, against PyTorch from the same weights."""

import tracemalloc

import numpy as np
import pytest

import tinygrad_ce as tg
from tests.course.programs import noise, started
from tests.helpers import close
from tinygrad_ce import nn

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def flat(result):
    if isinstance(result, tuple):
        return [tensor for part in result for tensor in flat(part)]
    return [] if result is None else [result]


def assert_like_pytorch(build, call):
    """Compare keys, results and gradients. `call` gets the model, `x(*shape)` and the library."""

    def run(torch):
        model, inputs = started(torch, build(torch.nn)), []

        def x(*shape):
            inputs.append(noise(torch, *shape, seed=len(inputs), requires_grad=True))
            return inputs[-1]

        results = flat(call(model, x, torch))
        sum((r * noise(torch, *r.shape)).sum() for r in results).backward()
        grads = [p.grad for p in (*inputs, *model.parameters())]
        return list(model.state_dict()), [t.detach().numpy() for t in results + grads]

    (keys, ours), (their_keys, theirs) = run(tg), run(pytest.importorskip("torch"))
    assert keys == their_keys
    for a, b in zip(ours, theirs, strict=True):
        close(a, b, 1e-9, 1e-12)


def state(kind, x, *shape):
    return (x(*shape), x(*shape)) if "LSTM" in kind else x(*shape)


@pytest.mark.parametrize("kind", ["RNN", "LSTM", "GRU"])
@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bias": False, "batch_first": True},
        {"num_layers": 2, "dropout": 1.0},
        {"num_layers": 3, "bidirectional": True},
    ],
    ids=str,
)
def test_recurrent_layers_match_pytorch(kind, batch, options):
    shape = (*batch, 11) if "batch_first" in options else (11, *batch)
    states = options.get("num_layers", 1) * (1 + ("bidirectional" in options))
    assert_like_pytorch(
        lambda nn: getattr(nn, kind)(3, 4, **options),
        lambda m, x, _: (m(x(*shape, 3)), m(x(*shape, 3), state(kind, x, states, *batch, 4))),
    )


@pytest.mark.parametrize("kind", ["RNNCell", "LSTMCell", "GRUCell"])
@pytest.mark.parametrize("bias", [True, False])
def test_cells_match_pytorch(kind, bias):
    assert_like_pytorch(
        lambda nn: getattr(nn, kind)(3, 4, bias),
        lambda m, x, _: (m(x(3)), m(x(2, 3), state(kind, x, 2, 4))),
    )


@pytest.mark.parametrize("kind", ["RNN", "RNNCell"])
def test_the_relu_nonlinearity_matches_pytorch(kind):
    assert_like_pytorch(
        lambda nn: getattr(nn, kind)(3, 4, nonlinearity="relu"), lambda m, x, _: m(x(5, 3))
    )


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
@pytest.mark.parametrize(("lengths", "is_sorted"), [([6, 6, 3, 1], True), ([2, 6, 1, 4], False)])
def test_packed_sequences_match_pytorch(kind, lengths, is_sorted):
    def call(model, x, torch):
        rnn = torch.nn.utils.rnn
        packed = rnn.pack_padded_sequence(x(4, 7, 3), torch.tensor(lengths), True, is_sorted)
        output, last = model(packed, state(kind, x, 4, 4, 5))
        return output, last, rnn.pad_packed_sequence(output)

    assert_like_pytorch(lambda nn: getattr(nn, kind)(3, 5, 2, bidirectional=True), call)


@pytest.mark.parametrize("kind", ["RNN", "LSTM", "GRU", "LSTMCell", "GRUCell"])
def test_a_gradient_penalty_through_a_recurrence_matches_pytorch(kind):
    def call(model, x, torch):
        inputs = x(2, 3) if "Cell" in kind else x(6, 2, 3)
        loss = sum(part.square().sum() for part in flat(model(inputs)))
        return torch.autograd.grad(loss, [inputs, *model.parameters()], create_graph=True)

    assert_like_pytorch(lambda nn: getattr(nn, kind)(3, 4), call)


@pytest.mark.parametrize("kind", ["RNN", "LSTM", "GRU"])
@pytest.mark.parametrize("batch", [0, 150])  # the second needs several blocks of time steps
def test_an_empty_or_a_large_batch_matches_pytorch(kind, batch):
    assert_like_pytorch(
        lambda nn: getattr(nn, kind)(2, 40, bidirectional=True), lambda m, x, _: m(x(13, batch, 2))
    )


def test_the_gradient_of_an_lstm_cells_memory_includes_what_comes_through_h():
    def call(model, x, torch):
        h, c = model(x(2, 3), (x(2, 4), x(2, 4)))
        return h, *torch.autograd.grad(h.sum(), c, create_graph=True)

    assert_like_pytorch(lambda nn: nn.LSTMCell(3, 4), call)


@pytest.mark.parametrize("z", [-200.0, -25.0, 25.0, 200.0])
def test_saturated_gates_keep_their_small_gradients(z):
    model = nn.LSTM(1, 1, bias=False)
    nn.init.ones_(model.weight_ih_l0)
    model(tg.full((1, 1, 1), z), (tg.zeros(1, 1, 1), tg.ones(1, 1, 1)))[1][1].sum().backward()
    gate, slope = 1 / (1 + np.exp(-z)), 1 / (2 + 2 * np.cosh(z))  # c = gate·1 + gate·tanh(z)
    expected = z * np.array([slope * np.tanh(z), slope, gate / np.cosh(z) ** 2, 0])
    close(model.weight_ih_l0.grad.numpy().ravel(), expected.astype(np.float32), 1e-5, 0)


@pytest.mark.parametrize("z", [-200.0, -25.0, 25.0, 200.0])
@pytest.mark.parametrize("c", [-200.0, -20.0, 0.5, 20.0, 200.0])
def test_a_saturated_output_keeps_its_small_gradients(z, c):
    model, old_c = nn.LSTM(1, 1, bias=False), tg.full((1, 1, 1), c, requires_grad=True)
    model.weight_ih_l0.data = tg.tensor(
        [[0], [200], [0], [z]], dtype=tg.float32
    )  # c stays as it is
    model(tg.ones(1, 1, 1), (tg.zeros(1, 1, 1), old_c))[0].sum().backward()  # h = σ(z)·tanh(c)
    expected = np.tanh(c) / (2 + 2 * np.cosh(z)), 1 / (1 + np.exp(-z)) / np.cosh(c) ** 2
    close([model.weight_ih_l0.grad[3].item(), old_c.grad.item()], np.float32(expected), 1e-5, 0)


def test_inference_keeps_nothing_for_a_backward_pass():
    model, x = nn.LSTM(2, 32), tg.randn(200, 16, 2)
    tracemalloc.start()
    with tg.no_grad():
        output = model(x)[0]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * output.numpy().nbytes  # W_ih·x and its sum with the bias take 4 each


@pytest.mark.parametrize("kind", [nn.RNN, nn.LSTM, nn.GRU])
def test_a_compiled_step_does_not_grow_with_the_sequence(kind):
    model = kind(3, 4, num_layers=2, bidirectional=True)

    def step(x):
        return tg.autograd.grad(model(x)[0].square().sum(), list(model.parameters()))

    lengths = []
    for steps in 5, 50:
        compiled = tg.jit(step)
        for x in tg.randn(3, steps, 2, 3):
            for ours, eager in zip(compiled(x), step(x), strict=True):
                close(ours.numpy(), eager.numpy(), 1e-5, 1e-6)
        lengths.append(len(compiled.source.splitlines()))
    assert lengths[1] < 1.5 * lengths[0]


@pytest.mark.parametrize("batch", [(), (3,)])
@pytest.mark.parametrize(
    "options", [{}, {"batch_first": True, "bias": False}, {"kdim": 3, "vdim": 7}], ids=str
)
def test_multihead_attention_matches_pytorch(options, batch):
    def call(model, x, torch):
        sizes = (4, 6), (5, model.kdim), (5, model.vdim)
        qkv = [x(*batch, n, d) if model.batch_first else x(n, *batch, d) for n, d in sizes]
        later, padding = torch.ones(4, 5).triu(1).bool(), noise(torch, *batch, 5) > 0.3
        padding[..., 0] = False
        return (
            model(*qkv),
            model(*qkv, padding, attn_mask=later, average_attn_weights=False),
            model(*qkv, attn_mask=x(6 if batch else 2, 4, 5)),
            model(*qkv, need_weights=False, attn_mask=later, is_causal=True),
            model(*qkv, torch.ones(*batch, 5).bool(), need_weights=False),
        )

    assert_like_pytorch(lambda nn: nn.MultiheadAttention(6, 2, **options), call)


@pytest.mark.parametrize("shape", [(4, 6), (4, 3, 6)])
@pytest.mark.parametrize("options", [{}, {"batch_first": True, "bias": False}], ids=str)
def test_self_attention_matches_pytorch(options, shape):
    def call(model, x, torch):
        return model(*[x(*shape)] * 3, average_attn_weights=False)

    assert_like_pytorch(lambda nn: nn.MultiheadAttention(6, 2, **options), call)


@pytest.mark.parametrize(
    "options", [{}, {"norm_first": True, "activation": "gelu", "bias": False}], ids=str
)
def test_the_transformer_matches_pytorch(options):
    def call(model, x, torch):
        masks = x(5, 5), model.generate_square_subsequent_mask(4).double(), x(4, 5)
        paddings = [noise(torch, 3, n, seed=seed) for seed, n in enumerate([5, 4, 5])]
        return model.eval()(x(5, 3, 6), x(4, 3, 6), *masks, *paddings)

    assert_like_pytorch(lambda nn: nn.Transformer(6, 2, 2, 2, 7, **options), call)


@pytest.mark.parametrize(
    "build",
    [
        lambda nn: nn.LSTM(20, 64, 2),
        lambda nn: nn.GRUCell(20, 64),
        lambda nn: nn.MultiheadAttention(128, 2, kdim=20),
        lambda nn: nn.TransformerEncoderLayer(128, 2, 256),
        lambda nn: nn.Transformer(128, 2, 1, 1, 256),
    ],
)
def test_weights_start_in_pytorchs_range(build):
    torch = pytest.importorskip("torch")
    tg.manual_seed(0), torch.manual_seed(0)
    ours, theirs = (
        [p.abs().max().item() for p in build(lib.nn).parameters()] for lib in (tg, torch)
    )
    close(ours, theirs, rtol=0.08)


def test_the_backward_pass_is_not_quadratic_in_the_length():
    pytest.importorskip("tinygrad_ce.teach")
    from tinygrad_ce.teach.graph.collecting import unnamed_terms

    def elements(steps):
        """The size of all the gradients that the backward pass makes."""
        output, _ = nn.RNN(2, 3)(tg.ones(steps, 1, 2))
        nodes = [term.node for term in unnamed_terms(output, "draw") if term.op]  # each time step
        return sum(node.args[i].size for node in nodes for i in node.wanted)

    assert elements(320) < 15 * elements(32)


@pytest.mark.parametrize(
    ("build", "name"),
    [
        (lambda: nn.LSTM(4, 3), "weight_hh_l0"),
        (lambda: nn.GRU(4, 3), "weight_hh_l0"),
        (lambda: nn.TransformerEncoderLayer(4, 2, 6), "self_attn"),
    ],
)
def test_draw_and_explain_name_the_parts(build, name):
    loss = flat(build()(tg.randn(3, 2, 4)))[0].square().mean()
    assert name in tg.draw(loss).graph.source
    assert name in str(tg.explain(loss))


X = np.ones((5, 2, 4))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.GRU(3, 6)(X), r"\(5, 2, 4\).*input_size=3"),
        (lambda: nn.GRU(4, 6)(X, tg.zeros(1, 1, 6)), r"needs \(1, 2, 6\)"),
        (lambda: nn.LSTM(4, 6, 2)(X, tg.zeros(2, 2, 6)), r"pair \(h, c\)"),
        (lambda: nn.RNN(4, 6)(X[:0]), "empty"),
        (lambda: nn.RNN(4, 6, nonlinearity="gelu"), "gelu"),
        (lambda: nn.LSTM(4, 6, proj_size=2), "proj_size"),
        (lambda: nn.MultiheadAttention(4, 3), "multiple"),
        (lambda: nn.MultiheadAttention(4, 2)(X, X[:, :1], X[:, :1]), "one batch size"),
        (lambda: nn.MultiheadAttention(4, 2)(X, X, X, tg.zeros(5, 2)), r"Give \(2, 5\)"),
        (lambda: nn.MultiheadAttention(4, 2)(X, X, X, attn_mask=tg.zeros(2, 2)), r"\(5, 5\)"),
        (lambda: nn.MultiheadAttention(4, 2)(X, X, X, is_causal=True), "no mask"),
        (lambda: nn.functional.scaled_dot_product_attention(X, X, X, [[1, 0]]), "mask.bool"),
        (lambda: nn.utils.rnn.pack_padded_sequence(X, [2, 3]), "enforce_sorted=False"),
        (lambda: nn.utils.rnn.pack_padded_sequence(X, [6, 3]), "from 1 to 5"),
        (lambda: nn.utils.rnn.pad_sequence([X, X[0]]), "only in the first size"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises((ValueError, NotImplementedError), match=message):
        call()


def test_attention_reads_its_output_projection_and_does_not_call_it():
    layer, x, calls = tg.nn.MultiheadAttention(4, 1), tg.randn(2, 1, 4), []
    layer.out_proj.register_forward_hook(lambda *args: calls.append(args))
    layer(x, x, x)
    assert (calls, type(layer.out_proj) is tg.nn.Linear) == ([], False)
