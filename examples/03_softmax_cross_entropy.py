# %% [markdown]
# # 3. Softmax and cross-entropy: p − y
#
# To choose among several classes, a model outputs one logit for each class. **Softmax** turns
# these logits into probabilities. The exponential makes each of them positive, and the division
# makes them add up to 1:
#
# $$p_k = \frac{e^{z_k}}{\sum_j e^{z_j}}.$$
#
# We write the label as a **one-hot** vector $y$, which is 1 at the true class and 0 elsewhere. As
# in lesson 2, the loss is minus the logarithm of the probability of the true class. This is
# **cross-entropy**:
#
# $$L = -\sum_k y_k \log p_k.$$
#
# ## Predict
#
# The logits are $(2, 1, 0.1)$, and the true class is class 0, so the loss is just $-\log p_0$.
# Do the other two logits get a gradient of 0? If not, what is its sign? And what do the three
# gradients add up to? Write your answers down, and then run the cell.

# %%
import tinygrad_ce as tg
from tinygrad_ce import teach
from tinygrad_ce.nn import functional as F

teach.show(tg.derive([2.0, 1.0, 0.1], 0, route="jacobian"), "03_jacobian.html")

# %% [markdown]
# ## The long route
#
# Every logit gets a gradient, because every logit is in the denominator of $p_0$. Raising a wrong
# logit takes probability away from the true class, so its gradient is positive.
#
# Softmax has three inputs and three outputs here, so it has nine local derivatives. The table of
# them is called the **Jacobian**. With $\delta_{kj} = 1$ if $k = j$, and 0 otherwise, it is
#
# $$\frac{\partial p_k}{\partial z_j} = p_k(\delta_{kj} - p_j).$$
#
# A logit reaches the loss through every probability, so we add over those paths. Each $p_k$
# cancels, and $\sum_k y_k = 1$:
#
# $$\frac{\partial L}{\partial z_j} = \sum_k -\frac{y_k}{p_k} \, p_k(\delta_{kj} - p_j)
# = p_j \sum_k y_k - y_j = p_j - y_j.$$
#
# Once again, the gradient is the prediction minus the truth. Its entries add up to 0, because $p$
# and $y$ each add up to 1. This makes sense: adding the same number to all the logits changes no
# probability, so it cannot change the loss.
#
# ## The short route
#
# We can avoid the Jacobian if we simplify before we differentiate. The logarithm of a quotient is
# a difference, so for the true class $t$,
#
# $$L = -z_t + \log \sum_j e^{z_j}.$$
#
# The first term has the gradient $-y$. The second term is called **log-sum-exp**, and its gradient
# is the softmax itself.

# %%
teach.show(tg.derive([2.0, 1.0, 0.1], 0, route="logsumexp"), "03_logsumexp.html")

# %% [markdown]
# ## What the engine does
#
# Since we know the result, the engine does not need to follow either route. `F.cross_entropy`
# takes the logits, and is a single **fused** op that sends back $(p - y)/N$. Each row is one
# example, and the loss is the mean over the $N$ rows.
#
# In the picture, the first row is the example above, with half the gradient because $N = 2$. The
# second row is confidently wrong, so its gradient is larger.

# %%
z = tg.tensor([[2.0, 1.0, 0.1], [0.0, 0.0, 3.0]], requires_grad=True)
loss = F.cross_entropy(z, tg.tensor([0, 1]))
loss.backward()
teach.show(tg.draw(loss), "03_fused.svg")

# %% [markdown]
# ## Exercise 1
#
# All four logits are 0, and the true class is class 2, counting from 0. Find the gradient in your
# head, and write it as a list of four numbers.

# %% tags=["exercise"]
z1 = tg.zeros(4, requires_grad=True)
loss1 = F.cross_entropy(z1, tg.tensor(2))
dz1 = [0.25, 0.25, -0.75, 0.25]  # solution
# wrong: dz1 = [0, 0, -0.75, 0]
# wrong: dz1 = [0.25, 0.25, 0.25, 0.25]
verdict = tg.check_gradient(loss1, z1, dz1)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Write one formula for the gradient of this batch. `z2.softmax(1)` takes the softmax of each row,
# and `F.one_hot(labels, 3)` makes the one-hot rows.

# %% tags=["exercise"]
z2 = tg.tensor([[1.0, -1, 0.5], [0.2, 2, -0.3], [0, 1, 3], [-2, 0.4, 1]], requires_grad=True)
labels = tg.tensor([2, 0, 2, 1])
loss2 = F.cross_entropy(z2, labels)
dz2 = (z2.softmax(1) - F.one_hot(labels, 3)) / 4  # solution
# wrong: dz2 = z2.softmax(1) - F.one_hot(labels, 3)
# wrong: dz2 = (z2.softmax(1) - F.one_hot(labels, 3)) / 3
# wrong: dz2 = (F.one_hot(labels, 3) - z2.softmax(1)) / 4
verdict = tg.check_gradient(loss2, z2, dz2)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# Write the backward rule of softmax alone, for one vector of logits and any upstream gradient
# $g_k = \partial L/\partial p_k$. Simplify $\sum_k g_k \, p_k(\delta_{kj} - p_j)$ on paper until
# you need no matrix. The check tries your rule on new random numbers, and compares it with the
# finite differences of lesson 1.


# %% tags=["exercise"]
def softmax_backward(g, logits):
    p = logits.softmax(0)
    return p * (g - (g * p).sum())  # solution
    # wrong: return g * p * (1 - p)
    # wrong: return p * (g - g.sum())


verdict = tg.check_rule(lambda v: v.softmax(0), softmax_backward, tg.tensor([2.0, 1.0, 0.1]))
print(verdict)
