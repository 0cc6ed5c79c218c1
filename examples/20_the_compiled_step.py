# %% [markdown]
# # 20. Read the compiled step
#
# In every training step, the engine builds a graph, walks backward through it, and throws it away.
# The numbers change from step to step, but the operations stay the same. `tg.jit` makes use of
# this. It runs a function once, records the NumPy calls, and writes them down as a program. Later
# calls run that program, and build no graph.
#
# You can read the program, and it shows that `backward()` is only a few lines of arithmetic. We
# fit the curve $y = \sin x$ with two layers and the mean squared error:
#
# $$A = X W_0^\top + b_0, \qquad H = \max(A, 0), \qquad \hat Y = H W_2^\top + b_2, \qquad
# L = \frac{1}{N} \sum_n (\hat y_n - y_n)^2.$$
#
# The layers have the numbers 0 and 2, because the ReLU is layer 1. `nn.Linear` stores one row of
# weights for each output, which is the reason for the transposes.
#
# ## Predict
#
# The forward pass has two matrix products. How many does the backward pass need? Remember that a
# product has two inputs, and ask which of them need a gradient.

# %%
import time

import numpy as np

import tinygrad_ce as tg
from tinygrad_ce import nn, teach
from tinygrad_ce.nn import functional as F

x = tg.linspace(-3, 3, 32).reshape(32, 1)
y = tg.sin(x)


def new_model():
    tg.manual_seed(0)
    return nn.Sequential(nn.Linear(1, 16), nn.ReLU(), nn.Linear(16, 1))


def forward_and_backward(model, x, y):
    model.zero_grad()
    loss = F.mse_loss(model(x), y)
    loss.backward()
    return loss


compiled = tg.jit(forward_and_backward)
compiled(new_model(), x, y)
print(compiled.source)

# %% [markdown]
# Read the program from the top. A name such as `d_weight_2` means $\partial L / \partial W_2$, and
# `np.add.reduce` is NumPy's name for a sum. The backward pass visits the ops in reverse order:
#
# | Op | What it sends back |
# | --- | --- |
# | the loss | $G = 2 (\hat Y - Y) / N$, with $N = 32$; the program calls it `d_linear_2` |
# | layer 2 | $G W_2$ to its input, $G^\top H$ to its weights, and the sum of $G$ to its bias |
# | the ReLU | the gradient that arrived where $A > 0$, and zero elsewhere |
# | layer 0 | the same as layer 2, but nothing to its input |
#
# So there are three products, not four. The data $X$ needs no gradient. Notice too that the
# backward pass reads `relu_1` and `linear_0` from the forward pass. Training must keep such values
# until the backward pass, and so it needs more memory than prediction does.
#
# ## The same numbers in less time
#
# Running ops one by one is called *eager* mode. We now train the same model in both ways. This
# time the compiled step includes the optimizer's update.


# %%
def train(compile_it):
    model = new_model()
    optimizer = tg.optim.SGD(model.parameters(), lr=0.03)

    def update(x, y):
        loss = forward_and_backward(model, x, y)
        optimizer.step()
        return loss

    run = tg.jit(update) if compile_it else update
    return [run(x, y).item() for _ in range(500)]


curves = {"eager": train(compile_it=False), "compiled": train(compile_it=True)}
teach.show(teach.plot(curves, xlabel="step", ylabel="loss", log="y"), "20_same_curve.svg")

# %% [markdown]
# The two curves lie on top of each other. The arithmetic is the same, and only the work on the
# graph has gone. How much time does that save? Your times will vary from run to run.

# %%
for name in ("eager", "compiled"):
    start = time.perf_counter()
    train(compile_it=name == "compiled")
    print(f"{name}: {time.perf_counter() - start:.3f} s")

# %% [markdown]
# Compiling saves much in a small model, and little in a large one, where the products take most of
# the time. There is a price: a recording holds one fixed list of operations. So a compiled step
# cannot use `if` on a tensor's value, or call `.item()`.
#
# ## Exercise 1
#
# Be the compiler. Write the gradient that the loss sends to `guess`. Take care with $N$: this mean
# is over all the elements.

# %% tags=["exercise"]
tg.manual_seed(1)
guess, target = tg.randn(5, 3, requires_grad=True), tg.randn(5, 3)
d_guess = 2 * (guess - target) / 15  # solution
# wrong: d_guess = 2 * (guess - target) / 5
# wrong: d_guess = (guess - target) / 15
verdict = tg.check_gradient(F.mse_loss(guess, target), guess, d_guess)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Write the rule of a linear layer and its ReLU. Return the gradients of `h`, `weight` and `bias`,
# in that order. The program above has all the lines, and they also work on tensors.


# %% tags=["exercise"]
def layer(h, weight, bias):
    return F.linear(h, weight, bias).relu()


def layer_backward(g, h, weight, bias):
    linear = h @ weight.T + bias
    d_linear = np.where(linear > 0, g, 0)  # solution
    # wrong: d_linear = g
    # wrong: d_linear = g.relu()
    return d_linear @ weight, d_linear.T @ h, d_linear.sum(0)  # solution
    # wrong: return d_linear @ weight, h.T @ d_linear, d_linear.sum(0)
    # wrong: return d_linear @ weight, d_linear.T @ h, d_linear.mean(0)


tg.manual_seed(2)
verdict = tg.check_rule(layer, layer_backward, tg.randn(5, 4), tg.randn(3, 4), tg.randn(3))
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# This network has a *skip connection*: `skip` goes through a layer, and also around it. Write its
# gradient. Where a tensor is used twice, the gradients of the two paths add up. If you need help,
# compile the forward and backward pass, and read the source.

# %% tags=["exercise"]
tg.manual_seed(3)
skip, matrix, target = tg.randn(5, 4, requires_grad=True), tg.randn(4, 4), tg.randn(5, 4)
before = skip @ matrix.T
result = skip + before.relu()
d_result = 2 * (result - target) / 20
d_skip = d_result + (d_result * (before > 0)) @ matrix  # solution
# wrong: d_skip = (d_result * (before > 0)) @ matrix
# wrong: d_skip = d_result + d_result @ matrix
# wrong: d_skip = d_result + (d_result * (before > 0)) @ matrix.T
verdict = tg.check_gradient(F.mse_loss(result, target), skip, d_skip)
print(verdict)
