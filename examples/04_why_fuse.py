# %% [markdown]
# # 4. Why fuse
#
# Autograd can differentiate any formula that is made of simple ops. So why does cross-entropy have
# an op of its own? In this lesson we build it from simple ops, and compare the two versions. On
# paper they are the same function:
#
# $$p_k = \frac{e^{z_k}}{\sum_j e^{z_j}}, \qquad L = -\sum_k y_k \log p_k.$$
#
# The pictures show both versions, each with its own copy of the logits $(2, 1)$. The long route
# has eight ops, and the gradient passes through every one of them. The **fused** version is one op
# that sends back $(p - y)/N$. Check that the same gradient arrives at both copies.

# %%
import math

import tinygrad_ce as tg
from tinygrad_ce import teach
from tinygrad_ce.nn import functional as F


def long_route(z, y):
    exponentials = z.exp()
    p = exponentials / exponentials.sum(1, keepdim=True)
    return (y * -p.log()).sum(1).mean()


y = tg.tensor([[1.0, 0.0]])
z_long = tg.tensor([[2.0, 1.0]], requires_grad=True)
z_fused = tg.tensor([[2.0, 1.0]], requires_grad=True)
long_loss = long_route(z_long, y)
fused_loss = F.cross_entropy(z_fused, y)
long_loss.backward()
fused_loss.backward()
teach.show(tg.draw(long_loss), "04_long_route.svg")
teach.show(tg.draw(fused_loss), "04_fused.svg")

# %% [markdown]
# Fewer ops mean less work, and fewer values to keep for the backward pass. But the more important
# reason to fuse is that a computer's numbers are limited. A 64-bit float has about 16 significant
# digits, and its largest value is about $e^{709}$. Anything larger **overflows** to infinity. A
# 32-bit float has about 7 digits, and overflows near $e^{89}$. Our tensors here have 64 bits.
#
# ## Predict
#
# The true class is class 0. For the logits $(40, 0)$ the true loss is about
# $e^{-40} = 4.248 \times 10^{-18}$, and for $(0, 1000)$ it is 1000. A float can hold both results.
# What will the long route give in each case? Follow it op by op, and then run the cell.

# %%
for logits in ([2.0, 1.0], [40.0, 0.0], [0.0, 1000.0]):
    print(f"logits {logits}")
    for route in (long_route, F.cross_entropy):
        z = tg.tensor([logits], requires_grad=True)
        loss = route(z, y)
        loss.backward()
        gradient = ", ".join(f"{g:.4g}" for g in z.grad[0])
        print(f"  {route.__name__:<14} loss {loss:<10.4g} gradient {gradient}")

# %% [markdown]
# ## Two ways to fail
#
# For $(40, 0)$, the sum $e^{40} + 1$ needs 18 digits, so the 1 is lost in rounding. Then $p_0$ is
# exactly 1. The loss becomes 0, and so does the gradient of the true class.
#
# For $(0, 1000)$, the exponential overflows, and $\infty/\infty$ is NaN, which means "not a
# number". This is much worse. Arithmetic with NaN gives NaN, so one update can destroy the model.
#
# The fused op avoids the overflow by subtracting the largest logit $m$ from all the logits. The
# factor $e^{-m}$ cancels in the softmax, so no probability changes. For the true class $t$,
#
# $$L = -(z_t - m) + \log \sum_j e^{z_j - m}.$$
#
# Now no exponent is above 0, so nothing overflows. One term of the sum is exactly 1, so we never
# take the logarithm of 0. To keep a tiny loss too, the op holds that 1 apart from the rest $r$, and
# uses `log1p`, which computes $\log(1 + r)$ without rounding $1 + r$ first.
#
# Is the built-in softmax followed by a logarithm good enough? It does not overflow, but a tiny
# probability still **underflows** to 0. `tg.diagnose` finds the op that fails.

# %%
z = tg.tensor([[0.0, 1000.0]], requires_grad=True)
loss = -z.softmax(1)[0, 0].log()
loss.backward()
print(tg.diagnose(loss))

# %% [markdown]
# ## Exercise 1
#
# Find the gradient for these logits in your head, as a list of three numbers. The true class is
# class 0. Subtract the largest logit first.

# %% tags=["exercise"]
z1 = tg.tensor([0.0, 1000.0, 1000.0], requires_grad=True)
loss1 = F.cross_entropy(z1, tg.tensor(0))
dz1 = [-1.0, 0.5, 0.5]  # solution
# wrong: dz1 = [-1.0, 1.0, 1.0]
# wrong: dz1 = [0.0, 0.5, 0.5]
verdict = tg.check_gradient(loss1, z1, dz1)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Compute $\log \sum_j e^{z_j}$ for any vector `z`, without overflow or underflow. Use only
# `.max()`, `.exp()`, `.sum()`, `.log()` and arithmetic.


# %% tags=["exercise"]
def log_sum_exp(z):
    return z.max() + (z - z.max()).exp().sum().log()  # solution
    # wrong: return z.exp().sum().log()
    # wrong: return (z - z.max()).exp().sum().log()
    # wrong: return z.mean() + (z - z.mean()).exp().sum().log()
    # wrong: return 1000 + (z - 1000).exp().sum().log()


def check_log_sum_exp(z):
    truth = z.logsumexp(0).item()
    return teach.check_answer(
        log_sum_exp(z),
        lambda answer: math.isclose(answer, truth),
        lambda answer: (
            f"For {z.tolist()} you get {answer:.7g}, and the truth is {truth:.7g}. "
            "What do you subtract before exp, and what do you add back after log?"
        ),
    )


trials = tg.tensor([[2.0, 1.0, 0.1], [1000.0, 999.0, -2000.0], [-1000.0, -1001.0, -1002.0]])
verdict = min(map(check_log_sum_exp, trials), key=bool)  # the first one that is not right
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# When the label is yes, the loss of lesson 2 is $-\log \sigma(z) = \log(1 + e^{-z})$. Rewrite it so
# that it neither overflows at $z = -1000$ nor rounds to 0 at $z = 40$. Find one formula for all the
# logits in `z3`, with `.abs()`, `.relu()`, `.exp()` and `.log1p()`.

# %% tags=["exercise"]
z3 = tg.tensor([-1000.0, -2.0, 0.0, 3.0, 40.0])
losses = (-z3).relu() + (-z3.abs()).exp().log1p()  # solution
# wrong: losses = (-z3).exp().log1p()
# wrong: losses = z3.relu() + (-z3.abs()).exp().log1p()
# wrong: losses = z3.relu() + (-z3.abs()).exp().log1p() - z3
# wrong: losses = (-z3).relu() + (1 + (-z3.abs()).exp()).log()


def differences(answer):
    rows = zip(z3.tolist(), map(float, answer), (-F.logsigmoid(z3)).tolist(), strict=True)
    return [
        f"At z = {z:g} you get {yours:.7g}, and the loss is {truth:.7g}."
        for z, yours, truth in rows
        if not math.isclose(yours, truth, rel_tol=1e-6)
    ]


advice = "This is log-sum-exp of 0 and −z. Take out the larger one, and use log1p for the rest."
verdict = teach.check_answer(
    losses,
    lambda answer: not differences(answer),
    lambda answer: "\n".join([*differences(answer), advice]),
)
print(verdict)
