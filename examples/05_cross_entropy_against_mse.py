# %% [markdown]
# # 5. Cross-entropy against MSE
#
# We want the probabilities $p$ to be close to the one-hot label $y$. So why not simply measure the
# distance between them? For $n$ classes, the **mean squared error** (MSE) is
#
# $$L = \frac{1}{n} \sum_k (p_k - y_k)^2, \qquad
# \frac{\partial L}{\partial p_k} = \frac{2}{n}(p_k - y_k).$$
#
# Like cross-entropy, this loss is smallest when $p = y$. But a model learns from the gradient of
# its loss, and two losses with the same minimum can have very different gradients far from it.
#
# ## Predict
#
# The logits are $(10, 0, 0)$, but the true class is class 1, so the model is confidently wrong.
# Cross-entropy sends back $p - y \approx (1, -1, 0)$. MSE is close to its largest possible value
# here. Is its gradient at the logits larger, about the same, or much smaller? Choose one, and then
# run the cell.

# %%
import tinygrad_ce as tg
from tinygrad_ce import teach
from tinygrad_ce.nn import functional as F
from tinygrad_ce.teach.comparison import Comparison

teach.show(tg.derive([10.0, 0.0, 0.0], 1, loss="mse"), "05_derivation.html")

# %% [markdown]
# ## Nothing cancels
#
# After a softmax, the gradient is more than 10,000 times smaller. To reach the logits, it must
# pass through the Jacobian of lesson 3:
#
# $$\frac{\partial L}{\partial z_j} = \sum_k \frac{2}{n}(p_k - y_k) \, p_k(\delta_{kj} - p_j).$$
#
# When one probability is near 1 and the others are near 0, every entry of the Jacobian is near 0.
# We say that the softmax is **saturated**. Cross-entropy has a factor $1/p_k$ that cancels this,
# but MSE has none. So the model learns very little from its worst mistakes.
#
# Let us run gradient descent on the logits themselves. Each step subtracts the gradient, times a
# **learning rate** of 0.5. We start from $(5, 0, 0)$, which is a milder mistake. The step is not
# part of the loss, so it goes inside `tg.no_grad()`, where no op is recorded.

# %%
y = tg.tensor([0.0, 1.0, 0.0])
losses = {
    "cross-entropy": lambda z: F.cross_entropy(z, y),
    "MSE after a softmax": lambda z: F.mse_loss(z.softmax(0), y),
}

probabilities = {name: [] for name in losses}
for name, loss_of in losses.items():
    z = tg.tensor([5.0, 0.0, 0.0], requires_grad=True)
    for _ in range(200):
        probabilities[name].append(z.softmax(0)[1].item())
        z.grad = None  # or backward() would add to the gradient of the last step
        loss_of(z).backward()
        with tg.no_grad():
            z -= 0.5 * z.grad
picture = teach.plot(probabilities, xlabel="step", ylabel="probability of the true class")
teach.show(picture, "05_recovery.svg")

# %% [markdown]
# Cross-entropy corrects the mistake in a few steps. MSE stays on a flat part of the loss for about
# 100 steps before it escapes.
#
# ## Does it matter for a network?
#
# A real model computes its logits from an input, and gradient descent changes the numbers that it
# uses, its **weights**. The next cell trains such a model, a small network, to tell which of three
# arms of a spiral a point lies on. You will build one in lesson 7. Here we only look at its
# **accuracy**, the share of points that it puts in the right class.
#
# The network starts once from ordinary random weights, and once from weights that are confidently
# wrong. We also try **linear MSE**, which compares the outputs directly with $y$, and so has no
# softmax to saturate. The losses differ in scale, so each one uses the best of three learning
# rates.

# %%
comparison = Comparison(["spiral"], seeds=1, steps=200)


def accuracy_from(start):
    curves = {
        loss: result.curves.mean(0)
        for (_, its_start, loss), result in comparison.results.items()
        if its_start == start
    }
    title = f"{start.capitalize()} start"
    return teach.plot(curves, title=title, xlabel="step", ylabel="accuracy", ylim=(-0.02, 1.02))


teach.show(accuracy_from("ordinary") + accuracy_from("confidently wrong"), "05_comparison.svg")

# %% [markdown]
# From ordinary random weights, all three losses reach an accuracy above 90%, although MSE after a
# softmax needs more steps. Hui and Belkin (2021) also found that linear MSE can match cross-entropy
# on many real tasks. From a confidently wrong start, cross-entropy recovers first, and MSE after a
# softmax still gets more than a third of the points wrong at the end. Cross-entropy is the usual
# choice because it learns quickly in both cases, and because it trains the model to give
# probabilities.
#
# ## Exercise 1
#
# Find the gradient of MSE at these three outputs. There is no softmax here.

# %% tags=["exercise"]
outputs = tg.tensor([1.0, 0.5, 0.0], requires_grad=True)
y1 = tg.tensor([0.0, 1.0, 0.0])
loss1 = F.mse_loss(outputs, y1)
doutputs = 2 * (outputs - y1) / 3  # solution
# wrong: doutputs = (outputs - y1) / 3
# wrong: doutputs = 2 * (outputs - y1)
verdict = tg.check_gradient(loss1, outputs, doutputs)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# A sigmoid saturates too. Find the gradient of this squared error at the logit, as a formula in
# `p2`. Then compare its size with the gradient $p - y$ of cross-entropy.

# %% tags=["exercise"]
z2 = tg.tensor(-3.0, requires_grad=True)
p2 = tg.sigmoid(z2)
loss2 = (p2 - 1) ** 2
dz2 = 2 * (p2 - 1) * p2 * (1 - p2)  # solution
# wrong: dz2 = 2 * (p2 - 1)
# wrong: dz2 = p2 - 1
verdict = tg.check_gradient(loss2, z2, dz2)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# Write the backward pass of MSE after a softmax, for a batch. `F.mse_loss` takes the mean over
# *all* the entries. Apply your softmax rule from lesson 3 to each row: `.sum(1, keepdim=True)`
# gives one sum for each row.

# %% tags=["exercise"]
z3 = tg.tensor([[2.0, 0.0, -1.0], [0.5, 1.0, 0.0], [0.0, -1.0, 1.5]], requires_grad=True)
y3 = tg.tensor([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]])
p3 = z3.softmax(1)
loss3 = F.mse_loss(p3, y3)
dp3 = 2 * (p3 - y3) / 9  # solution
# wrong: dp3 = 2 * (p3 - y3) / 3
dz3 = p3 * (dp3 - (dp3 * p3).sum(1, keepdim=True))  # solution
# wrong: dz3 = dp3 * p3 * (1 - p3)
# wrong: dz3 = p3 * (dp3 - (dp3 * p3).sum(1))
# wrong: dz3 = p3 * (dp3 - (dp3 * p3).sum())
verdict = tg.check_backward(loss3, {p3: dp3, z3: dz3})
print(verdict)
