# %% [markdown]
# # 18. Backpropagation through time
#
# A **recurrent network** reads a sequence one item at a time. It keeps a **hidden state** $h$,
# which is all that it remembers of the items so far:
#
# $$z_t = h_{t-1} W + x_t U, \qquad h_t = \tanh z_t.$$
#
# The same weights $W$ and $U$ are used at every time step. When the loop runs, it builds an
# ordinary graph with one layer for each step. We say that the loop is **unrolled**.
# Backpropagation through time is just the chain rule on that graph. Here it is for two steps,
# with single numbers in place of matrices.

# %%
import tinygrad_ce as tg
from tinygrad_ce.teach import plot, show

w = tg.tensor(0.5, requires_grad=True)
h0 = tg.tensor(1.0, requires_grad=True)
h1 = tg.tanh(h0 * w + 0.3)
h2 = tg.tanh(h1 * w - 0.2)
h2.backward()
show(tg.draw(h2), "18_unrolled.svg")

# %% [markdown]
# Two arrows leave `w`, one for each time step, so its gradient is a sum of two terms. In general,
# write $\delta_t$ for $\partial L / \partial z_t$, and $\odot$ for a product element by element.
# Going back from the last step,
#
# $$\delta_t = \frac{\partial L}{\partial h_t} \odot (1 - h_t^2), \qquad
# \frac{\partial L}{\partial h_{t-1}} = \delta_t W^\top, \qquad
# \frac{\partial L}{\partial W} = \sum_t h_{t-1}^\top \delta_t.$$
#
# If the loss also uses $h_{t-1}$ directly, that gradient is added to the middle formula.
#
# To reach an input that was 40 steps ago, the gradient is multiplied 40 times by the same matrix.
# Compare $0.5^{40} \approx 10^{-12}$ with $1.5^{40} \approx 10^{7}$. The gradient can **vanish**
# or **explode**, as in the deep network of lesson 12.
#
# ## Predict
#
# We run 40 steps, and the loss uses only the last state. The matrix $W$ multiplies the length of
# a typical vector by a **gain** of 0.5, 1 or 4. For each gain, what shape will the size of
# $\partial L / \partial h_t$ have against $t$, on a logarithmic axis? Will a gain of 1 keep it
# constant?


# %%
def gradient_sizes(gain, gate=1.0):
    """The length of ∂L/∂h at each time step. The gate is explained below."""
    tg.manual_seed(0)
    W = tg.randn(64, 64) * gain / 64**0.5
    U = tg.randn(4, 64) * 0.25
    states = [tg.zeros(1, 64, requires_grad=True)]
    for x in tg.randn(40, 1, 4):
        h = states[-1]
        h = (1 - gate) * h + gate * tg.tanh(h @ W + x @ U)
        h.retain_grad()
        states.append(h)
    states[-1].sum().backward()
    return [h.grad.norm().item() for h in states]


curves = {f"gain {gain}": gradient_sizes(gain) for gain in (0.5, 1, 4)}
curves["gain 0.5, with a gate"] = gradient_sizes(0.5, gate=0.05)
for name, sizes in curves.items():
    print(f"{name}: the gradient at step 0 is {sizes[0] / sizes[-1]:.2g} times that at step 40")
show(plot(curves, xlabel="time step t", ylabel="length of ∂L/∂h", log="y"), "18_gradient_sizes.svg")

# %% [markdown]
# Read the curves from right to left. They are nearly straight, so the change is exponential.
# Even a gain of 1 loses the gradient, because the slope of tanh is below 1. The early inputs then
# have almost no effect on the update, and the network struggles to learn from them.
#
# There are three common responses.
#
# - **Clipping** shortens a gradient that is too long, and keeps its direction. Call
#   `nn.utils.clip_grad_norm_` before the update. It does not help a gradient that vanishes.
# - A **gate** $u$ changes only part of the state: $h_t = (1 - u) h_{t-1} + u \tanh z_t$. The first
#   term gives the gradient a path that avoids both $W$ and tanh. The fourth curve has $u = 0.05$,
#   and keeps more than a tenth of its gradient. The networks called LSTM and GRU learn their gates.
# - **Truncation** cuts the graph every few steps with `h = h.detach()`. This saves time and
#   memory, but no gradient crosses the cut.
#
# ## Exercise 1
#
# Without tanh or inputs, each step only multiplies the state by `factor`. What is the gradient of
# the state after ten steps with respect to `start`?

# %% tags=["exercise"]
start, factor = tg.tensor(3.0, requires_grad=True), 0.8
end = start
for _ in range(10):
    end = end * factor
dstart = factor**10  # solution
# wrong: dstart = factor * 10
# wrong: dstart = factor**9
verdict = tg.check_gradient(end, start, dstart)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Write the backward rule of one gated step, with $u = 0.25$. The gradient of the new state is
# `g`. Return two gradients, for `h` and for `W`. The old state is used along two paths.


# %% tags=["exercise"]
def gated_step(h, W):
    return 0.75 * h + 0.25 * tg.tanh(h @ W)


def gated_backward(g, h, W):
    dz = 0.25 * g * (1 - tg.tanh(h @ W) ** 2)  # solution
    # wrong: dz = g * (1 - tg.tanh(h @ W) ** 2)
    return 0.75 * g + dz @ W.T, h.T @ dz  # solution
    # wrong: return dz @ W.T, h.T @ dz
    # wrong: return 0.75 * g + dz @ W, h.T @ dz


tg.manual_seed(0)
verdict = tg.check_rule(gated_step, gated_backward, tg.randn(2, 3), tg.randn(3, 3))
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# Write the whole backward pass for three steps. This loss uses every state, as the loss of a
# language model does. So `s1` and `s2` each get one gradient from the loss, and one from the next
# step. The weights `R` get one from every step.

# %% tags=["exercise"]
tg.manual_seed(0)
R = (tg.randn(3, 3) * 0.6).requires_grad_()
s0, items, targets = tg.randn(2, 3), tg.randn(3, 2, 3), tg.randn(3, 2, 3)
s1 = tg.tanh(s0 @ R + items[0])
s2 = tg.tanh(s1 @ R + items[1])
s3 = tg.tanh(s2 @ R + items[2])
e1, e2, e3 = s1 - targets[0], s2 - targets[1], s3 - targets[2]
sequence_loss = (e1**2 + e2**2 + e3**2).sum() / 2

ds3 = e3  # solution
delta3 = ds3 * (1 - s3**2)  # solution
ds2 = e2 + delta3 @ R.T  # solution
# wrong: ds2 = delta3 @ R.T
delta2 = ds2 * (1 - s2**2)  # solution
ds1 = e1 + delta2 @ R.T  # solution
# wrong: ds1 = e1
delta1 = ds1 * (1 - s1**2)  # solution
dR = s0.T @ delta1 + s1.T @ delta2 + s2.T @ delta3  # solution
# wrong: dR = s2.T @ delta3
# wrong: dR = s1.T @ delta1 + s2.T @ delta2 + s3.T @ delta3
verdict = tg.check_backward(sequence_loss, {s3: ds3, s2: ds2, s1: ds1, R: dR})
print(verdict)
