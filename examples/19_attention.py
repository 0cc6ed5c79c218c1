# %% [markdown]
# # 19. Attention
#
# In a recurrent network, the gradient reaches an early item only through all the steps in between.
# **Attention** lets each position read from any other position in one step.
#
# It is a soft form of a lookup. Each item offers a **key** and a **value**, and each reader has a
# **query**. All of them are vectors. The dot product of a query and a key is their **score**.
# Softmax turns one query's scores into weights, and the result is the weighted mean of the values.
# With one vector in each row of $Q$, $K$ and $V$, and $d$ numbers in a query or a key,
#
# $$S = \frac{QK^\top}{\sqrt d}, \qquad P = \operatorname{softmax}(S) \text{ for each row}, \qquad
# O = PV.$$
#
# This is **scaled dot-product attention** (Vaswani and others, 2017). It has only ops that you
# know: two matrix products and a softmax.
#
# ## Predict
#
# One query reads three values, $1$, $4$ and $10$. Its weights are about $(0.28, 0.14, 0.58)$, so
# the output is about $6.6$. Let the loss be that output. All three values are positive. Do all
# three scores get a positive gradient? What do their gradients add up to?

# %%
import math

import tinygrad_ce as tg
from tinygrad_ce import teach
from tinygrad_ce.nn import functional as F

Q = tg.tensor([[1.0, 0.0]], requires_grad=True)
K = tg.tensor([[1.0, 1.0], [0.0, 2.0], [2.0, -1.0]], requires_grad=True)
V = tg.tensor([[1.0], [4.0], [10.0]], requires_grad=True)
S = Q @ K.T / math.sqrt(2)
P = S.softmax(1)
out = P @ V
out.backward()
teach.show(tg.draw(out), "19_attention.svg")
print("Same as the built-in:", tg.allclose(out, F.scaled_dot_product_attention(Q, K, V)))

# %% [markdown]
# ## The Jacobian comes back
#
# The weights add up to 1, so one can only grow if others shrink. Raising a score raises the output
# only if its value is above the present output. That is true of 10 alone, so the other two scores
# get a negative gradient. The three gradients add up to 0, as they did in lesson 3.
#
# Now for the formulas. As before, $dO$ means $\partial L/\partial O$. The last line, $O = PV$, is a
# matrix product, so lesson 6 gives
#
# $$dV = P^\top dO, \qquad dP = dO\, V^\top.$$
#
# In lesson 3, a logarithm followed the softmax, and the two together gave $p - y$. Here nothing
# cancels, so we need the Jacobian $\partial p_k/\partial s_j = p_k(\delta_{kj} - p_j)$. For one
# row,
#
# $$ds_j = \sum_k dp_k \, p_k(\delta_{kj} - p_j) = p_j \Big(dp_j - \sum_k p_k\, dp_k\Big).$$
#
# In words: take each $dp_j$, subtract the weighted mean of all of them, and multiply by the weight
# $p_j$. For all rows at once, with $\odot$ for a product element by element,
#
# $$dS = P \odot \big(dP - \operatorname{rowsum}(P \odot dP)\big).$$
#
# We never build the Jacobian itself. For $n$ keys it has $n^2$ entries in each row of $S$, while
# this formula needs a few times $n$ operations. The cell computes both, for the example above.

# %%
dP = tg.ones(1, 1) @ V.T
jacobian = tg.diag(P[0]) - P.T @ P
routes = {
    "With the Jacobian": dP @ jacobian,
    "Without it": P * (dP - (P * dP).sum(1, keepdim=True)),
    "Its diagonal alone": dP * P * (1 - P),
}
for route, dS in routes.items():
    print(f"{route:18}", *(f"{number:6.3f}" for number in dS[0].tolist()))

# %% [markdown]
# The last line shows a common mistake, which treats softmax like a sigmoid of each score. Two of
# its three signs are wrong.
#
# ## Why divide by √d?
#
# Suppose that the entries of a query and a key are independent, with mean 0 and variance 1. Their
# dot product is a sum of $d$ terms, each with variance 1. So its standard deviation is $\sqrt d$.
# When scores are far apart, softmax gives one weight near 1, and the others near 0.
#
# Now read the formula for $ds_j$ again. For a small weight, the factor $p_j$ is near 0. For the
# large weight, the weighted mean is almost $dp_j$ itself, so the bracket is near 0. The whole row
# gets almost no gradient. We measure this with 200 random queries and 8 keys. For each query, we
# divide the length of its row of $dS$ by that of $dP$, and we take the median.


# %%
def measure(d, divisor):
    """The spread of the scores, a typical largest weight, and a typical ‖dS‖ / ‖dP‖."""
    tg.manual_seed(0)
    scores = (tg.randn(200, d) @ tg.randn(8, d).T / divisor).requires_grad_()
    weights, upstream = scores.softmax(1), tg.randn(200, 8)
    (weights * upstream).sum().backward()
    passed = scores.grad.norm(dim=1) / upstream.norm(dim=1)
    return scores.std().item(), weights.amax(1).median().item(), passed.median().item()


sizes = [4, 16, 64, 256, 1024]
results = {
    "not divided": [measure(d, 1) for d in sizes],
    "divided by √d": [measure(d, math.sqrt(d)) for d in sizes],
}
for name, rows in results.items():
    print(name)
    for d, (spread, largest, passed) in zip(sizes, rows, strict=True):
        print(f"  d = {d:4}: std {spread:4.1f}, largest weight {largest:.2f}, passed {passed:.1e}")
curves = {name: (sizes, [row[2] for row in rows]) for name, rows in results.items()}
chart = teach.plot(curves, xlabel="d", ylabel="median of ‖dS‖ / ‖dP‖", log="xy")
teach.show(chart, "19_scale.svg")

# %% [markdown]
# Without the division, a typical query at $d = 1024$ looks at one key only, and passes back less
# than a thousandth of its gradient. It can hardly learn to look elsewhere. With the division, the
# scores have a standard deviation near 1, and about a tenth passes at every size. This is the idea
# of lesson 12 again: choose the scale so that it does not depend on the width.
#
# ## The mask
#
# In **self-attention**, the queries, keys and values all come from the same sequence $X$. A
# language model predicts the next item, so a position must not read any later position. A **causal
# mask** sets those scores to $-\infty$ before the softmax. Their weights are then
# $e^{-\infty} = 0$.
#
# The backward pass needs no new step. The formula for $dS$ has the factor $P$, so a masked score
# gets a gradient of exactly 0.
#
# Could we set the weights to 0 after the softmax instead? A gradient can tell us, because it shows
# which inputs an output depends on. We take the output at position 1 of 4, and print the length of
# the gradient of each position.


# %%
def influences(mask_first):
    tg.manual_seed(0)
    X = tg.randn(4, 3, requires_grad=True)
    scores = X @ X.T / math.sqrt(3)
    future = tg.ones(4, 4).triu(1).bool()
    if mask_first:
        weights = scores.masked_fill(future, -math.inf).softmax(1)
    else:
        weights = scores.softmax(1).masked_fill(future, 0)
    (weights @ X)[1].sum().backward()
    return X.grad.norm(dim=1).tolist()


print("Mask, then softmax:", *(f"{length:7.2g}" for length in influences(True)))
print("Softmax, then mask:", *(f"{length:7.2g}" for length in influences(False)))

# %% [markdown]
# With the mask first, positions 2 and 3 get exactly 0. With the mask last, they get a gradient,
# because their scores are still in the denominator of the softmax. The model could read the future
# through that denominator, and no error would tell you.
#
# ## Exercise 1
#
# One query has the weights $(1/2, 1/4, 1/4)$, and the values are $2$, $8$ and $4$. The loss is the
# output, which is 4. Find the three gradients on paper, and write each as a list of three numbers.

# %% tags=["exercise"]
s = tg.tensor([math.log(2), 0.0, 0.0], requires_grad=True)
v = tg.tensor([2.0, 8.0, 4.0], requires_grad=True)
p = s.softmax(0)
loss1 = p @ v

dv = [0.5, 0.25, 0.25]  # solution
# wrong: dv = [1, 1, 1]
dp = [2, 8, 4]  # solution
ds = [-1, 1, 0]  # solution
# wrong: ds = [0.5, 1.5, 0.75]
# wrong: ds = [-2, 4, 0]
# wrong: ds = [1, 2, 1]
# wrong: ds = [1, -1, 0]
# wrong: ds = [2, 8, 4]
verdict = tg.check_backward(loss1, {v: dv, p: dp, s: ds})
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Write the backward pass of attention, for 3 queries, 4 keys and $d = 5$. The gradient of the
# output is given. The text has no formulas for the last two lines, so derive them from
# $S = QK^\top/\sqrt d$, and check the shapes.

# %% tags=["exercise"]
tg.manual_seed(0)
queries = tg.randn(3, 5, requires_grad=True)
keys = tg.randn(4, 5, requires_grad=True)
values = tg.randn(4, 2, requires_grad=True)
scores = queries @ keys.T / math.sqrt(5)
weights = scores.softmax(1)
output = weights @ values
loss2 = (output**2).sum()

doutput = 2 * output
dvalues = weights.T @ doutput  # solution
# wrong: dvalues = doutput.T @ weights
dweights = doutput @ values.T  # solution
dscores = weights * (dweights - (weights * dweights).sum(1, keepdim=True))  # solution
# wrong: dscores = dweights * weights * (1 - weights)
# wrong: dscores = weights * (dweights - (weights * dweights).sum(0, keepdim=True))
# wrong: dscores = weights * (dweights - dweights.mean(1, keepdim=True))
dqueries = dscores @ keys / math.sqrt(5)  # solution
# wrong: dqueries = dscores @ keys
dkeys = dscores.T @ queries / math.sqrt(5)  # solution
# wrong: dkeys = dscores.T @ queries / 5
answers = {values: dvalues, weights: dweights, scores: dscores, queries: dqueries, keys: dkeys}
verdict = tg.check_backward(loss2, answers)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# Write the backward rule of causal self-attention. The layer makes its queries, keys and values
# from $X$ with three matrices, so $X$ is used three times. The scores are square now, so the shapes
# will not warn you of a missing transpose. Return four gradients, for `X`, `Wq`, `Wk` and `Wv`.


# %% tags=["exercise"]
def self_attention(X, Wq, Wk, Wv):
    q, k, v = X @ Wq, X @ Wk, X @ Wv
    future = tg.ones(len(X), len(X)).triu(1).bool()
    p = (q @ k.T / math.sqrt(3)).masked_fill(future, -math.inf).softmax(1)
    return p @ v, (X, Wq, Wk, Wv, q, k, v, p)


def self_attention_backward(g, cache):
    X, Wq, Wk, Wv, q, k, v, p = cache
    dp = g @ v.T  # solution
    ds = p * (dp - (p * dp).sum(1, keepdim=True))  # solution
    # wrong: ds = dp * p * (1 - p)
    # wrong: ds = p * (dp - (p * dp).sum(1))
    dq = ds @ k / math.sqrt(3)  # solution
    # wrong: dq = ds @ k
    dk = ds.T @ q / math.sqrt(3)  # solution
    # wrong: dk = ds @ q / math.sqrt(3)
    dv = p.T @ g  # solution
    # wrong: dv = p @ g
    dX = dq @ Wq.T + dk @ Wk.T + dv @ Wv.T  # solution
    # wrong: dX = dv @ Wv.T
    # wrong: dX = dq @ Wq.T + dv @ Wv.T
    return dX, X.T @ dq, X.T @ dk, X.T @ dv  # solution


tg.manual_seed(0)
examples = tg.randn(6, 4), tg.randn(4, 3) / 2, tg.randn(4, 3) / 2, tg.randn(4, 2)
verdict = tg.check_layer(self_attention, self_attention_backward, *examples)
print(verdict)
