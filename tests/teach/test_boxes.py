"""A box is something that the user wrote, and each name belongs to the tensor that it shows."""

import ast
import collections
import itertools
import linecache
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_ce as tg
from tinygrad_ce import nn
from tinygrad_ce.nn import functional as F
from tinygrad_ce.teach.graph.collecting import terms_of
from tinygrad_ce.teach.graph.folding import fold


def boxes_of(tensor, limit):
    return fold(terms_of(tensor, "draw"), None, limit=limit).boxes


def titles(boxes):
    return {box.last.name: box.title for box in boxes if box.last.op}


def sigmoid(z):
    return 1 / (1 + tg.exp(-z))


def test_each_neuron_is_a_box_and_those_side_by_side_do_not_fold():
    w = tg.tensor(0.3, requires_grad=True)
    h1 = sigmoid(w * 0.05)
    h2 = sigmoid(w * 0.1)
    h3 = sigmoid(w * 0.2)
    out = sigmoid(h1 + h2 + h3)
    boxes = boxes_of(out, 4)
    assert titles(boxes) == {
        "h1": "h1 = sigmoid(w * 0.05)",
        "h2": "h2 = sigmoid(w * 0.1)",
        "h3": "h3 = sigmoid(w * 0.2)",
        "out": "out = sigmoid(h1 + h2 + h3)",
    }
    assert [source.last.name for source in boxes[-1].sources] == ["h1", "h2", "h3"]


def test_a_turn_of_a_loop_is_one_box_that_opens_into_its_ops():
    W, U = tg.randn(3, 3, requires_grad=True), tg.randn(2, 3, requires_grad=True)
    x, h = tg.randn(4, 1, 2), tg.zeros(1, 3)
    for t in range(4):
        h = tg.tanh(h @ W + x[t] @ U)
    boxes = boxes_of(h, 4)
    assert titles(boxes) == {f"h{t}": "h = tg.tanh(h @ W + x[t] @ U)" for t in "₁₂₃₄"}
    assert [box.last.name for box in boxes].count("W") == 1
    inside = ["h₃", "(h @ W)₄", "(x[t] @ U)₄", "(h @ W + x[t] @ U)₄", "h₄"]
    assert list(titles(boxes[-1].opened().boxes)) == inside
    assert list(titles(boxes_of(h, 1)).values()) == ["4 × (h = tg.tanh(h @ W + x[t] @ U))"]


def test_every_input_of_a_cell_is_drawn():
    cell, x, h = nn.RNNCell(2, 3), tg.randn(3, 1, 2), tg.zeros(1, 3)
    for t in range(3):
        h = cell(x[t], h)
    inputs = {box.last.name: box.last.value for box in boxes_of(h, 30) if box.about == "input"}
    assert set(inputs) == {"h₀", "x[t]₁", "x[t]₂", "x[t]₃"}
    np.testing.assert_array_equal(inputs["x[t]₂"], x[1])


def test_turns_keep_their_numbers_when_the_first_records_fewer_ops():
    layer, x, hidden, seen = nn.Linear(5, 3), tg.randn(3, 1, 2), tg.zeros(1, 3), []
    for t in range(3):
        combined = tg.cat((x[t], hidden), 1)
        hidden = layer(combined).tanh()
        seen.append(combined.detach().numpy())
    values = {term.name: term.value for term in terms_of(hidden, "draw")}
    np.testing.assert_array_equal([values[f"combined{t}"] for t in "₁₂₃"], seen)
    assert list(titles(boxes_of(hidden, 3))) == ["hidden₁", "hidden₂", "hidden₃"]


def test_one_call_that_makes_several_ops_begins_no_new_turn():
    h = tg.ones(3, requires_grad=True)
    for _ in range(3):
        parts = h.chunk(3)
        h = sum(parts) * tg.ones(3)
    assert list(titles(boxes_of(h, 3)).values()) == [f"for _ in range(3): turn {t}" for t in "123"]


@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.RNN(3, 5, batch_first=True),
        lambda: nn.Sequential(nn.Flatten(), nn.Linear(60, 2)),
        lambda: nn.Sequential(nn.Dropout(), nn.Linear(3, 2)),
        lambda: nn.Conv1d(20, 2, 2),
    ],
)
def test_data_that_a_layer_has_changed_does_not_pass_for_the_users(build):
    layer, x = build(), tg.randn(4, 20, 3)
    out = layer(x)
    names = {term.name: term for term in terms_of(out[0], "draw")}
    assert "‹from x›" in names
    assert "x" not in names


def test_deep_recursion_has_boxes():
    def power(x, n):
        return x * power(x, n - 1) if n else x

    assert boxes_of(power(tg.tensor(1.0, requires_grad=True), 600), 30)[-1].last.value == 1


def test_a_list_gives_no_name_to_its_first_tensor_and_pieces_have_their_own():
    q, k = tg.ones(4, requires_grad=True).chunk(2)
    outputs = [q.sum(), k.sum()]
    names = [term.name for term in terms_of(tg.stack(outputs), "draw")]
    assert names[1:5] == ["q", "k", "q.sum()", "k.sum()"]


def test_labels_are_named_by_their_source_and_never_after_another_tensor():
    z, y, Y = tg.ones(2, 3, requires_grad=True), tg.ones(5), tg.tensor([[0], [1]])
    losses = F.cross_entropy(z, Y.view(-1)), F.cross_entropy(z, [0, 1])
    assert terms_of(losses[0], "draw")[1].name == "one_hot(Y.view(-1))"
    assert terms_of(losses[1], "draw")[1].name == "one_hot(‹input›)"
    assert y.shape == (5,)


def test_an_exam_question_gives_the_indices():
    C, X = tg.ones(90, 1, requires_grad=True), tg.tensor([71, 83])
    question = tg.draw(C[X].sum(), show="blanks")
    assert all("83" in form for form in (str(question), question.graph.source))


START = """
def squash(z):
    return 1 / (1 + tg.exp(-z))
def mix(u, v):
    s = u * v
    for _ in range(2):
        s = s.tanh() + v
    return s
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(3, 3)
    def forward(self, r):
        return r + self.fc(r).tanh()
block, net = Block(), nn.Sequential(nn.Linear(3, 3), nn.Tanh(), Block())
W, b = tg.randn(3, 3, requires_grad=True), tg.randn(3, requires_grad=True)
x, xs = tg.randn(2, 3), tg.randn(4, 2, 3)
a, c, h = x @ W, x + b, tg.zeros(2, 3)
"""
FORMS = ["({} @ W)", "({} + b)", "({} * {})", "({} - {})", "{}.tanh()", "squash({})", "mix({}, {})"]
FORMS += ["block({})", "net({})", "F.layer_norm({}, (3,))", "sum([{}, {}])", "F.linear({}, W)"]
expressions = st.recursive(
    st.sampled_from(["a", "c", "h", "x", "xs[1]"]),
    lambda parts: st.builds(str.format, st.sampled_from(FORMS), parts, parts),
    max_leaves=4,
)
statements = st.recursive(
    st.builds("{} = {}.sin()".format, st.sampled_from("ach"), expressions),
    lambda inner: st.builds(
        lambda turns, body: "\n".join([f"for _ in range({turns}):", *body]).replace("\n", "\n  "),
        st.integers(1, 4),
        st.lists(inner, min_size=1, max_size=2),
    ),
    max_leaves=3,
)
programs = st.lists(statements, min_size=1, max_size=3).map(
    lambda lines: START + "\n".join(lines) + "\nloss = (a + c * h + b).sum()\nloss.backward()\n"
)


def run(code, **more):
    tg.manual_seed(0)
    exec(code, space := {"tg": tg, "nn": nn, "F": F, **more})
    return space


def values_by_source(text):
    """Run a twin of the program, which notes the value of each expression and each variable."""
    seen = collections.defaultdict(list)

    def note(sources, value):
        for source in sources if isinstance(value, tg.Tensor) else ():
            seen[source].append(value.detach().numpy().copy())
        return value

    class Noting(ast.NodeTransformer):
        def visit(self, node):
            source, new = ast.unparse(node), self.generic_visit(node)
            if isinstance(node, ast.Assign):
                node.value = noted(ast.unparse(node.targets[0]), node.value)
            is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
            is_tensor = isinstance(
                node, ast.Name | ast.Call | ast.BinOp | ast.Subscript | ast.UnaryOp
            )
            return noted(source, new) if is_read and is_tensor and "super" not in source else new

    def noted(source, node):
        return ast.Call(ast.Name("note", ast.Load()), [ast.Constant((source,)), node], [])

    run(compile(ast.fix_missing_locations(Noting().visit(ast.parse(text))), "", "exec"), note=note)
    return seen


def check_view(boxes, inside):
    """Each arrow is a dependency, and each dependency between two boxes has its arrow."""
    for first, second in itertools.permutations(boxes, 2):
        read = {source for term in second.terms if term.op for source in term.node.inputs}
        made = {term.node for term in first.terms} - {None}
        if made and second.last in inside:
            assert (first in second.sources) == bool(read & made)
        elif first in second.sources:  # plain data has no node
            args = (arg for term in second.terms for arg in term.node.args)
            assert any(arg is first.last.value for arg in args)


@settings(max_examples=100)
@given(programs)
def test_a_random_program_is_drawn_truly_at_every_depth(text):
    file = f"<cell {hash(text)}>"
    linecache.cache[file] = len(text), None, text.splitlines(True), file
    loss = run(compile(text, file, "exec"))["loss"]
    terms, seen = terms_of(loss, "draw"), values_by_source(text)
    assert len({term.name for term in terms}) == len(terms)
    for term in terms:
        name = re.sub("[₀-₉.]+$", "", term.name)
        if name[0] != "‹" and not re.search("weight|bias", name):
            pattern = re.escape(name).replace("…", ".+")
            texts = [s for s in seen if re.fullmatch(pattern, s) or re.fullmatch(pattern, f"({s})")]
            assert any(np.array_equal(term.value, v) for s in texts for v in seen[s]), term.name
    shares = tg.draw(loss)._shares
    for term in {user.sources[i] for user, i in shares}:
        sent = [share for (user, i), share in shares.items() if user.sources[i] is term]
        np.testing.assert_allclose(sum(sent), term.grad, rtol=1e-4, atol=1e-5)
    for depth, limit in [(None, 1), (None, 6), (None, 30), (0, 30), (1, 30), (2, 30), (9, 30)]:
        waiting, reached = [(fold(terms, depth, limit=limit).boxes, terms)], set()
        ops = [term for box in waiting[0][0] for term in box.terms if term.op]
        assert ops == [term for term in terms if term.op]
        for boxes, inside in waiting:
            check_view(boxes, inside)
            waiting += [(b.opened().boxes, b.terms) for b in boxes if b.children and limit == 1]
            reached |= {box.last for box in boxes}
        assert limit > 1 or reached == set(terms)


def test_a_layers_input_is_not_counted_among_its_parameters():
    image = tg.randn(1, 1, 4, 4, requires_grad=True)
    assert "parameters" not in tg.draw(tg.nn.MaxPool2d(2)(image).sum()).graph.source
