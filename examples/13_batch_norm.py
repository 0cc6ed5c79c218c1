# %% [markdown]
# # 13. Batch normalization
#
# Batch normalization (Ioffe and Szegedy, 2015) keeps the activations of a layer at a steady scale.
# It shifts and scales each feature so that, over the $N$ rows of the batch, its mean is 0 and its
# variance is almost 1. It then applies a learned scale $\gamma$ and shift $\beta$. For one feature,
#
# $$\mu = \frac1N \sum_i x_i, \qquad c_i = x_i - \mu, \qquad v = \frac1N \sum_i c_i^2,$$
#
# $$r = (v + \epsilon)^{-1/2}, \qquad \hat x_i = c_i\, r, \qquad y_i = \gamma\, \hat x_i + \beta.$$
#
# The small number $\epsilon$ prevents a division by zero. Note that the variance divides by $N$,
# and not by $N - 1$. This is the layer in training mode. In evaluation mode it uses running
# averages of the mean and the variance, which are constants in the backward pass.
#
# In the layers that you have seen so far, each row of the batch was independent of the others. Here
# every output depends on every row, through $\mu$ and $v$. That makes this backward pass good
# practice. We write the forward pass in small steps, and compare it with the built-in layer.
#
# ## Predict
#
# The batch has one feature, with the values 1, 2, 3 and 6. Let the loss be the first normalized
# value alone. Which of the four inputs get a gradient? What do the four gradients add up to?
# Consider what happens if you add 10 to every input.

# %%
import tinygrad_ce as tg
from tinygrad_ce import teach
from tinygrad_ce.nn import functional as F

x = tg.tensor([[1.0], [2.0], [3.0], [6.0]], dtype=tg.float64, requires_grad=True)
mean = x.mean(0)
centered = x - mean
variance = (centered**2).mean(0)
scale = (variance + 1e-5) ** -0.5
normalized = centered * scale
print("Same as F.batch_norm:", tg.allclose(normalized, F.batch_norm(x, None, None, training=True)))

loss = normalized[0, 0]
loss.backward()
teach.show(tg.draw(loss), "13_batch_norm.svg")
print("Gradients:", [round(number, 3) for number in x.grad.flatten().tolist()])
print(f"Size of their sum: {abs(x.grad.sum().item()):.6f}")

# %% [markdown]
# All four inputs get a gradient, and the gradients add up to zero. Adding the same number to every
# input changes nothing, because the layer subtracts the mean. So a bias just before batch
# normalization has a gradient of zero. That is why the layer before it often has `bias=False`.
#
# ## One line at a time
#
# You need no new mathematics. Go through the forward lines in reverse, with three rules:
#
# 1. Multiply the upstream gradient by the local derivative.
# 2. A broadcast becomes a sum. A mean over $N$ rows gives each row $1/N$ of its gradient.
# 3. A tensor that is used twice gets the sum of two gradients.
#
# In the picture, two solid arrows leave `x`, and two leave `centered`. It is easy to forget one of
# them. Let us work through the first place, $c_i = x_i - \mu$. We write $dc$ for
# $\partial L/\partial c$. The mean is subtracted from every row, so $d\mu = -\sum_i dc_i$. Each
# input reaches the loss both directly and through the mean, so
#
# $$dx_i = dc_i + \frac{d\mu}{N}.$$
#
# The cell below marks this answer twice. The first attempt forgets the path through the mean.

# %%
mean = x.mean(0)
centered = x - mean
loss = (centered**3).sum()

dcentered = 3 * centered**2
dmean = -dcentered.sum(0)
print(tg.check_backward(loss, {centered: dcentered, mean: dmean, x: dcentered}))
print(tg.check_backward(loss, {centered: dcentered, mean: dmean, x: dcentered + dmean / 4}))

# %% [markdown]
# One wrong line spoils every gradient that is computed from it. So always fix the first wrong line
# in backward order, and then run the check again.
#
# ## Exercise 1
#
# Start with the last step, $y = \gamma \hat x + \beta$. Both parameters have one entry for each
# feature, and are broadcast over the rows. `g` is the upstream gradient.


# %% tags=["exercise"]
def scale_and_shift(xhat, gamma, beta):
    return gamma * xhat + beta


def scale_and_shift_backward(g, xhat, gamma, beta):
    dxhat = g * gamma  # solution
    # wrong: dxhat = g
    dgamma = (g * xhat).sum(0)  # solution
    # wrong: dgamma = g.sum(0) * xhat.sum(0)
    dbeta = g.sum(0)  # solution
    # wrong: dbeta = g.mean(0)
    return dxhat, dgamma, dbeta


tg.manual_seed(1)
examples = tg.randn(5, 3), tg.randn(3), tg.randn(3)
verdict = tg.check_rule(scale_and_shift, scale_and_shift_backward, *examples)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Now go back through the normalization, line by line. The first gradient is given. Remember that
# `c` is used twice, and so is `batch`.

# %% tags=["exercise"]
tg.manual_seed(2)
N = 6
batch = tg.randn(N, 3, dtype=tg.float64, requires_grad=True)
wanted = tg.randn(N, 3, dtype=tg.float64)
mu = batch.mean(0)
c = batch - mu
v = (c**2).mean(0)
r = (v + 1e-5) ** -0.5
xhat = c * r
squared_error = ((xhat - wanted) ** 2).sum()

dxhat = 2 * (xhat - wanted)
dr = (dxhat * c).sum(0)  # solution
# wrong: dr = (dxhat * c).mean(0)
dv = dr * -0.5 * (v + 1e-5) ** -1.5  # solution
# wrong: dv = dr * 0.5 * (v + 1e-5) ** -1.5
# wrong: dv = -0.5 * (v + 1e-5) ** -1.5
dc = dxhat * r + dv * 2 * c / N  # solution
# wrong: dc = dxhat * r
# wrong: dc = dxhat * r + dv * 2 * c / (N - 1)
dmu = -dc.sum(0)  # solution
# wrong: dmu = dc.sum(0)
dbatch = dc + dmu / N  # solution
# wrong: dbatch = dc
verdict = tg.check_backward(squared_error, {r: dr, v: dv, c: dc, mu: dmu, batch: dbatch})
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# Libraries fuse these five lines into one. On paper, substitute each of your lines into the next,
# and simplify with $c_i\, r = \hat x_i$ and $\sum_i \hat x_i = 0$. You should reach the form
#
# $$dx_i = r\,(g_i - A - \hat x_i\, B),$$
#
# where $g = d\hat x$, and $A$ and $B$ are means over the batch. Find them, and write the rule. The
# term $A$ comes from the path through the mean, and $B$ from the path through the variance.
#
# Two facts help you to find a mistake. Shifting a feature changes nothing, so $A$ must make
# $\sum_i dx_i = 0$. Scaling it changes almost nothing, so $B$ must make
# $\sum_i dx_i \hat x_i \approx 0$. The cell prints the largest of each sum.


# %% tags=["exercise"]
def normalize(x):
    centered = x - x.mean(0)
    variance = (centered**2).mean(0)
    return centered * (variance + 1e-5) ** -0.5


def normalize_backward(g, x):
    r = (x.var(0, unbiased=False) + 1e-5) ** -0.5
    xhat = (x - x.mean(0)) * r
    return r * (g - g.mean(0) - xhat * (g * xhat).mean(0))  # solution
    # wrong: return r * g
    # wrong: return g - g.mean(0) - xhat * (g * xhat).mean(0)
    # wrong: return r * (g - g.mean(0))
    # wrong: return r * (g - xhat * (g * xhat).mean(0))
    # wrong: return r * (g - g.sum(0) - xhat * (g * xhat).sum(0))


def times_r(g, x):
    return normalize_backward(g, x) * (x.var(0, unbiased=False) + 1e-5) ** -0.5


tg.manual_seed(3)
rows, upstream = tg.randn(2, 6, 3, dtype=tg.float64)
verdict = tg.check_rule(normalize, normalize_backward, rows)
print(verdict)
if verdict.mistake not in ("unanswered", "raised"):
    dx = normalize_backward(upstream, rows)
    print(f"Largest Σ dx, which tests A: {dx.sum(0).abs().max():.2f}")
    print(f"Largest Σ dx·xhat, which tests B: {(dx * normalize(rows)).sum(0).abs().max():.2f}")
    if not verdict and tg.check_rule(normalize, times_r, rows):
        print("A and B are right. Only the factor r is missing.")
