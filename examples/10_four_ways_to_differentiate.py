# %% [markdown]
# # 10. Four ways to differentiate
#
# Why does backpropagation go backward? A computer has four ways to find a derivative, and in this
# lesson we measure the error and the cost of each. Our first example comes from Baydin,
# Pearlmutter, Radul and Siskind (2018), *Automatic differentiation in machine learning: a survey*:
#
# $$y = \ln x_1 + x_1 x_2 - \sin x_2, \qquad
# \frac{\partial y}{\partial x_1} = \frac{1}{x_1} + x_2 = 5.5 \text{ at } (2, 5).$$
#
# ## Numeric
#
# A **finite difference** moves one input by a small step $h$, and sees how far the output moves. It
# can step to one side, or to both:
#
# $$\frac{f(x + h) - f(x)}{h}, \qquad \frac{f(x + h) - f(x - h)}{2h}.$$
#
# ## Predict
#
# Both formulas become exact as $h$ goes to 0. Our numbers have about 16 digits. Which step gives
# the smallest error: $10^{-1}$, $10^{-5}$ or $10^{-14}$? Write your answer down, and then run the
# cell.

# %%
import contextlib
import math
import tracemalloc
from fractions import Fraction

import numpy as np

import tinygrad_ce as tg
from tinygrad_ce import teach
from tinygrad_ce.utils.checkpoint import checkpoint_sequential


def f(x1, x2=5.0):
    return math.log(x1) + x1 * x2 - math.sin(x2)


steps = [10.0**-k for k in range(1, 15)]
one_side = [abs((f(2 + h) - f(2)) / h - 5.5) for h in steps]
both_sides = [abs((f(2 + h) - f(2 - h)) / (2 * h) - 5.5) for h in steps]
errors = {"one side": (steps, one_side), "both sides": (steps, both_sides)}
teach.show(teach.plot(errors, xlabel="step h", ylabel="error", log="xy"), "10_steps.svg")

# %% [markdown]
# A large step is wrong because the function curves. A tiny step is wrong because we subtract two
# numbers that are almost equal, so mostly rounding error is left. The best step lies in between:
# near $10^{-5}$ for both sides, and near $10^{-7}$ for one. No step gives all 16 digits.
#
# ## Symbolic
#
# We can also do what you do on paper: turn a formula into a new formula. Below, a formula is a
# number, a name, or a tuple such as `("*", "x", 4)`. The function `derivative` knows the sum rule
# and the product rule. We try it on a short loop, which repeats $l \leftarrow l\,(4 - 4l)$.


# %%
def plus(a, b):
    return b if a == 0 else a if b == 0 else ("+", a, b)


def times(a, b):
    return 0 if 0 in (a, b) else b if a == 1 else a if b == 1 else ("*", a, b)


def derivative(formula, name):
    if not isinstance(formula, tuple):
        return int(formula == name)
    op, a, b = formula
    da, db = derivative(a, name), derivative(b, name)
    return plus(da, db) if op == "+" else plus(times(da, b), times(a, db))


def written(formula):
    if not isinstance(formula, tuple):
        return str(formula)
    op, a, b = formula
    return f"({written(a)} {op} {written(b)})"


def size(formula):
    """The number of ops in the written formula."""
    return sum(map(written(formula).count, "+*"))


def loop(turns):
    value = "x"
    for _ in range(turns):
        value = times(value, plus(4, times(-4, value)))
    return value


print("The derivative of", written(loop(1)), "is", written(derivative(loop(1), "x")))
for turns in [1, 2, 4, 8]:
    ops = size(derivative(loop(turns), "x"))
    print(f"After turn {turns}, the loop has run {3 * turns:2} ops. Its derivative has {ops:5}.")

# %% [markdown]
# The result is exact, but its size more than doubles with each turn. This is called **expression
# swell**. A program computes a value once and uses it twice, but a written formula must repeat it,
# and the product rule copies it again. The remedy is to keep the *number* that each step gives, and
# not its formula. That is **automatic differentiation**, and it has two modes.
#
# ## Forward mode
#
# Choose one input, say $x_1$. Beside each value $v$, carry its **tangent**
# $\dot v = \partial v/\partial x_1$. Start with $\dot x_1 = 1$ and $\dot x_2 = 0$. An op
# $u = f(a, b)$ then gives
#
# $$\dot u = \frac{\partial u}{\partial a}\,\dot a + \frac{\partial u}{\partial b}\,\dot b.$$
#
# The cell prints the **evaluation trace** of our first example, as in the paper. The values, which
# are also called *primals*, are on the left, and their tangents are on the right.

# %%
x1, x2 = tg.tensor(2.0, requires_grad=True), tg.tensor(5.0, requires_grad=True)
y = x1.log() + x1 * x2 - x2.sin()
forward_mode = tg.explain(y, mode="forward", wrt=x1)
print(forward_mode.trace())
teach.show(forward_mode, "10_forward.html")

# %% [markdown]
# Step through the page to see each tangent appear with its value. The last tangent is 5.5. But we
# have learnt nothing about $x_2$, which needs a second pass.
#
# ## Reverse mode
#
# This is backpropagation. Choose one *output*. For each value $v$, find its gradient
# $\bar v = \partial y/\partial v$, which is also called its **adjoint**. The local derivatives are
# the same as in forward mode, and we only multiply them in the other order. One pass now gives the
# derivatives for both inputs.

# %%
explanation = tg.explain(y)
print(explanation.trace())
teach.show(explanation, "10_reverse.html")

# %% [markdown]
# ## The cost as the inputs grow
#
# A function with $n$ inputs and $m$ outputs has a Jacobian $J$ of $m$ rows and $n$ columns. A
# forward pass with the tangent $\dot x$ gives $J \dot x$, such as one column. That is
# `tg.func.jvp`, for "Jacobian-vector product". A reverse pass with the upstream gradient $g$ gives
# $g^\top J$, such as one row. That is `tg.func.vjp`.
#
# We now find a whole gradient in all four ways. The function takes in one input after another, with
# $s \leftarrow x_i\,(s + x_i^2)$. The function `evaluate` works on any kind of number, so fractions
# give us the exact answer. It also counts its ops, and we give each cost in passes through $f$.


# %%
def compare(n):
    """For each way: its cost in passes, and its largest error."""
    names, formula, count = [f"x{i}" for i in range(n)], 1, 0
    for name in names:
        formula = times(name, plus(formula, times(name, name)))

    def evaluate(part, numbers):
        nonlocal count
        if not isinstance(part, tuple):
            return numbers[names.index(part)] if part in names else part
        count += 1
        a, b = evaluate(part[1], numbers), evaluate(part[2], numbers)
        return a + b if part[0] == "+" else a * b

    def run(numbers):
        return evaluate(formula, numbers)

    tg.manual_seed(0)
    x, units = 0.5 + tg.rand(n, dtype=tg.float64) / 2, tg.eye(n, dtype=tg.float64)
    slopes = [derivative(formula, name) for name in names]
    exact = [evaluate(slope, [*map(Fraction, x.tolist())]) for slope in slopes]
    ways = {
        "numeric": lambda: [(run(x + 1e-5 * unit) - run(x - 1e-5 * unit)) / 2e-5 for unit in units],
        "symbolic": lambda: [evaluate(slope, x) for slope in slopes],
        "forward": lambda: [tg.func.jvp(run, (x,), (unit,))[1] for unit in units],
        "reverse": lambda: tg.func.grad(run)(x),
    }
    measured = {}
    for way, gradient in ways.items():
        count = 0
        error = max(abs(Fraction(a.item()) - b) for a, b in zip(gradient(), exact, strict=True))
        measured[way] = count / size(formula), float(error)
    return measured


table = {n: compare(n) for n in [2, 4, 8, 16]}
for way in table[2]:
    passes = ", ".join(f"{row[way][0]:4.1f}" for row in table.values())
    worst = max(row[way][1] for row in table.values())
    print(f"{way:8}  passes for 2, 4, 8, 16 inputs: {passes}   largest error: {worst:.0e}")
costs = {way: (list(table), [row[way][0] for row in table.values()]) for way in table[2]}
teach.show(teach.plot(costs, xlabel="number of inputs", ylabel="passes"), "10_passes.svg")

# %% [markdown]
# Finite differences need $2n$ passes, and lose about five digits. The other three ways are exact up
# to rounding. The $n$ symbolic formulas repeat each other's work, and forward mode needs $n$
# passes. Reverse mode needs **one pass, however many inputs there are**. We did not count the work
# on tangents and gradients. It multiplies the cost of a pass by a small factor, whatever $n$ is.
#
# A network has millions of weights and one loss, and that is why we go backward. With one input and
# many outputs, forward mode wins. `tg.func.jacfwd` and `tg.func.jacrev` build a whole Jacobian in
# the two modes, and an explanation tells you what each would cost.

# %%
weights, time = tg.ones(50, requires_grad=True), tg.tensor(0.3, requires_grad=True)
cost_of = {
    "50 inputs, 1 output": tg.explain(weights.tanh().sum()).cost,
    "1 input, 50 outputs": tg.explain((time * tg.arange(50)).sin(), mode="forward", wrt=time).cost,
}
for case, cost in cost_of.items():
    print(f"{case}: {cost.forward_passes:2} forward, or {cost.reverse_passes:2} reverse")

# %% [markdown]
# ## The price is memory
#
# Forward mode can forget each value as soon as it has been used. Reverse mode needs the first
# layer's values last, so it keeps those of every layer.
#
# **Checkpointing** trades this memory for time. Cut $L$ layers into $k$ segments, and keep only the
# input of each. When the backward pass reaches a segment, run that segment again, and go back
# through it. We then hold $k$ inputs and the $L/k$ layers of one segment. The sum $k + L/k$ is
# smallest at $k = \sqrt L$. We measure this on 32 layers, with one layer's output as the unit.


# %%
def memory_and_work(segments):
    """The peak memory of a forward and a backward pass, the layers that ran, and the gradient."""
    tg.manual_seed(0)
    batch, calls = tg.randn(4096, 16, requires_grad=True), []
    W = tg.randn(16, 16).numpy() / 4

    @tg.op
    def layer(h):
        calls.append(1)
        return np.tanh(h @ W)

    @layer.rule("h")
    def layer_grad(g, out, h):
        return (g * (1 - out**2)) @ W.T

    tracemalloc.start()
    if segments:
        out = checkpoint_sequential([layer] * 32, segments, batch)
    else:
        out = batch
        for _ in range(32):
            out = layer(out)
    (gradient,) = tg.autograd.grad(out.sum(), batch)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return round(peak / batch.numpy().nbytes), len(calls), gradient


plain = memory_and_work(None)
runs = {k: memory_and_work(k) for k in [1, 2, 4, 8, 16, 32]}
print(f"No checkpoints: memory {plain[0]}, layers run {plain[1]}")
for k, (memory, work, gradient) in runs.items():
    same = tg.equal(gradient, plain[2])
    print(f"{k:2} segments:    memory {memory}, layers run {work}, same gradient: {same}")
peaks = {
    "checkpoints": (list(runs), [run[0] for run in runs.values()]),
    "no checkpoints": (list(runs), [plain[0]] * len(runs)),
}
teach.show(teach.plot(peaks, xlabel="segments k", ylabel="peak memory"), "10_memory.svg")

# %% [markdown]
# With 4 or 8 segments, the peak falls to less than half, and the gradient is exactly the same. Each
# peak is about 4 units above $k + L/k$, for the gradient and the temporary arrays of one rule. The
# price is that each layer runs twice. One segment saves nothing, and neither does one for each
# layer.
#
# ## Exercise 1
#
# Run forward mode on paper, for $y = (ab + a^2)\,b$ at $a = 3$ and $b = 5$. Start with $\dot a = 1$
# and $\dot b = 0$, and list the tangents of `product`, `square`, `total` and `output`.

# %% tags=["exercise"]
input_a, input_b = tg.tensor(3.0, requires_grad=True), tg.tensor(5.0, requires_grad=True)
product = input_a * input_b
square = input_a**2
total = product + square
output = total * input_b

tangents = [5, 6, 11, 55]  # solution
# wrong: tangents = [8, 6, 14, 94]
# wrong: tangents = [5, 5, 5, 1]
# wrong: tangents = [5, 3, 8, 40]
# wrong: tangents = [5, 6, 11, 5]
# wrong: tangents = [5, 6, 11]
# wrong: tangents = [3, 0, 3, 39]
# wrong: tangents = 55


def first_mistake(answer):
    values = {"product": product, "square": square, "total": total, "output": output}
    if np.shape(answer) != (len(values),):
        return f"Give a list of {len(values)} numbers: the tangents of {', '.join(values)}."
    from_b = [step.tangent for step in tg.explain(output, mode="forward", wrt=input_b)]
    if np.array_equal(answer, from_b):
        return "These tangents start from b. Start with the tangent 1 for a, and 0 for b."
    for (name, value), tangent in zip(values.items(), answer, strict=True):
        if not (mark := tg.check_gradient(value, input_a, tangent)):
            rule = "Multiply each input's tangent by its local derivative, and add the terms."
            advice = rule if mark.mistake == "unknown" else mark.message
            return f"The first wrong tangent is that of {name}. {advice}"
    return None


verdict = teach.check_answer(tangents, lambda answer: not first_mistake(answer), first_mistake)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Forward mode needs one tangent rule for each op, and no graph. Write the rule of a layer with the
# weights $W$, the input $x$ and the output $u = \tanh(Wx)$. Both $W$ and $x$ have a tangent, of
# their own shape. Return the tangent of $u$. The check first moves one input at a time, with the
# other tangent at 0, and then both together.


# %% tags=["exercise"]
def neurons(W, x):
    return tg.tanh(W @ x)


def neurons_tangent(W, x, W_dot, x_dot):
    return (1 - neurons(W, x) ** 2) * (W_dot @ x + W @ x_dot)  # solution
    # wrong: return W_dot @ x + W @ x_dot
    # wrong: return (1 - neurons(W, x) ** 2) * (W @ x_dot)
    # wrong: return (1 - neurons(W, x) ** 2) * (W_dot @ x_dot)
    # wrong: return (1 - neurons(W, x) ** 2) * ((W + W_dot) @ (x + x_dot) - W @ x)
    # wrong: return (1 - (W @ x) ** 2) * (W_dot @ x + W @ x_dot)
    # wrong: return (1 - neurons(W, x) ** 2) * (W_dot @ x) + W @ x_dot
    # wrong: return (1 - neurons(W, x) ** 2) * (W_dot @ x)
    # wrong: return (1 - neurons(W, x) ** 2) * W_dot @ x + W @ x_dot
    # wrong: return (1 - neurons(W, x) ** 2) @ (W_dot @ x + W @ x_dot)


def tangent_mistakes(rule):
    W, W_dot = tg.tensor([[[0.5, -1], [1.5, 0.4], [-0.3, 0.9]], [[2, 0.5], [-1, 3], [0.7, -0.2]]])
    x, x_dot = tg.tensor([[0.8, -0.6], [-1.5, 0.3]])
    cases = {"W": (W_dot, 0 * x_dot), "x": (0 * W_dot, x_dot), "both": (W_dot, x_dot)}
    found = []
    for name, moves in cases.items():
        yours = tg.as_tensor(rule(W, x, *moves)).double()
        u, truth = tg.func.jvp(neurons, (W, x), moves)
        if yours.shape != u.shape:
            return f"Your tangent has shape {tuple(yours.shape)}, but u has shape {tuple(u.shape)}."
        if tg.allclose(yours, truth):
            continue
        if name == "both":
            return "\n".join(found) or "Each tangent alone is right. No term may hold both of them."
        if not yours.any():
            fault = f"your tangent is 0. The term with {name}_dot alone is missing."
        elif tg.allclose(yours, tg.func.jvp(tg.matmul, (W, x), moves)[1]):
            fault = "you give the tangent of W @ x. Multiply it by the local derivative of tanh."
        else:
            fault = f"your tangent is wrong. Check each factor of the term with {name}_dot."
        found.append(f"If only {name} moves, {fault}")
    return "\n".join(found)


def is_blank(rule):
    with contextlib.suppress(ValueError, TypeError):  # the check reports the error
        return rule(tg.ones(3, 2), tg.ones(2), tg.ones(3, 2), tg.ones(2)) is ...


answer = ... if is_blank(neurons_tangent) else neurons_tangent
verdict = teach.check_answer(answer, lambda rule: not tangent_mistakes(rule), tangent_mistakes)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# Write checkpointing by hand. The forward pass below has four steps, and keeps only the inputs of
# the first and the third. First write the backward pass of a segment of two steps, from the input
# of that segment alone. Then join the two segments. Use `step` and `step_backward`.

# %% tags=["exercise"]
visited = []


def step(h):
    return tg.sin(2 * h.cumsum(0))


def step_backward(g, h):
    """The gradient of a step's input h, from the gradient g of its output."""
    visited.append(h)
    return tg.func.vjp(step, h)[1](g)[0]


def four_steps(x):
    halfway = step(step(x))
    return step(step(halfway)), (x, halfway)


def segment_backward(g, start):
    return step_backward(step_backward(g, step(start)), start)  # solution
    # wrong: return step_backward(step_backward(g, start), start)
    # wrong: return step_backward(step_backward(g, start), step(start))
    # wrong: return step_backward(step_backward(g, step(step(start))), step(start))
    # wrong: return step_backward(g, step(start)) * step_backward(g, start)


def four_steps_backward(g, kept):
    x, halfway = kept
    return segment_backward(segment_backward(g, halfway), x)  # solution
    # wrong: return segment_backward(segment_backward(g, x), halfway)
    # wrong: return segment_backward(g, halfway)
    # wrong: return segment_backward(g, halfway) + segment_backward(g, x)


def steps_visited(x):
    """For each call of step_backward, the number of the step whose input it got."""
    inputs = [x, step(x), step(step(x)), step(step(step(x)))]
    visited.clear()
    four_steps_backward(tg.ones_like(x), (x, inputs[2]))
    return [next((i + 1 for i in range(4) if tg.equal(inputs[i], h)), "none") for h in visited]


point = tg.tensor([0.3, -0.5, 0.4])
verdict = tg.check_layer(four_steps, four_steps_backward, point)
print(verdict)
if verdict.mistake not in (None, "unanswered", "raised"):
    if (order := steps_visited(point)) == [4, 3, 2, 1]:
        print("The order is right. Give each step the gradient that the step after it sent back.")
    elif order:
        print(f"You went back through the steps {order}, but the order must be [4, 3, 2, 1].")
