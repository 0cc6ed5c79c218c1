# %% [markdown]
# # 2. The cost of being confidently wrong
#
# Is this email spam? A model for a yes-or-no question outputs one number $z$, called the
# **logit**. A large positive logit means a confident yes, a large negative one means a confident
# no, and 0 means that the model cannot tell. The **sigmoid** turns the logit into the probability
# of yes:
#
# $$p = \sigma(z) = \frac{1}{1 + e^{-z}}.$$
#
# The label $y$ is 1 for yes and 0 for no. A good model gives a high probability to what really
# happened, so we take minus the natural logarithm of that probability as the loss. This is
# **binary cross-entropy**:
#
# $$L = -\big(y \log p + (1 - y) \log(1 - p)\big).$$
#
# The label selects one of the two terms. If $y = 1$, the loss is $-\log p$. If $y = 0$, it is
# $-\log(1 - p)$. A model that always says $p = 0.5$ has a loss of $\log 2 \approx 0.693$, so expect
# about that number when training begins.
#
# ## Predict
#
# The truth is yes, but the model says $z = -6$, so $p \approx 0.0025$. The sigmoid is almost flat
# there, and the logarithm is very steep. Is $\partial L/\partial z$ close to 0, close to $-1$, or
# close to $-400$? Choose one, and then run the cell.

# %%
import tinygrad_ce as tg
from tinygrad_ce import teach
from tinygrad_ce.nn import functional as F

z = tg.linspace(-6, 6, 100, requires_grad=True)
losses = F.binary_cross_entropy_with_logits(z, tg.ones(100), reduction="none")  # one for each z
losses.sum().backward()  # each logit affects only its own loss, so it gets only that gradient

left = teach.plot({"L": (z, losses)}, title="The loss, when the truth is yes", xlabel="logit z")
right = teach.plot({"∂L/∂z": (z, z.grad)}, title="Its gradient", xlabel="logit z")
teach.show(left + right, "02_cost.svg")

# %% [markdown]
# ## Why the gradient is $p - y$
#
# On the right of each plot, the model is confidently right. The loss and the gradient are both
# almost 0, so the model has little to learn from this example. On the left, the model is
# confidently wrong. The loss grows without limit, but the gradient stays near $-1$, so learning
# continues at a steady rate.
#
# The chain rule shows why. The two local derivatives are
#
# $$\frac{\partial L}{\partial p} = -\frac{y}{p} + \frac{1 - y}{1 - p} = \frac{p - y}{p(1 - p)},
# \qquad \frac{\partial p}{\partial z} = p(1 - p).$$
#
# At $z = -6$, the first is about $-400$ and the second is about $0.0025$. When we multiply them,
# $p(1 - p)$ cancels exactly:
#
# $$\frac{\partial L}{\partial z} = p - y.$$
#
# The gradient is the prediction minus the truth. Here are the same steps with numbers. Try other
# logits, and the label 0.

# %%
teach.show(tg.derive([-6.0], 1), "02_derivation.html")

# %% [markdown]
# A model learns by **gradient descent**, which takes small steps *against* the gradient. Here the
# gradient is negative, so the logit rises, and yes becomes more probable.
#
# In practice we train on a **batch** of $N$ examples, and the loss is the mean of their losses.
# Each logit appears in only one term of that mean, so its gradient is $(p_i - y_i)/N$.
#
# ## Exercise 1
#
# The model says $z = 0$, and the truth is no. Find the gradient at the logit in your head. Check
# its sign: should gradient descent raise this logit, or lower it?

# %% tags=["exercise"]
z1 = tg.tensor(0.0, requires_grad=True)
loss1 = F.binary_cross_entropy_with_logits(z1, tg.tensor(0.0))
dz1 = 0.5  # solution
# wrong: dz1 = -0.5
# wrong: dz1 = 2.0
verdict = tg.check_gradient(loss1, z1, dz1)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# This loss is the mean over a batch of three examples. Write one formula for the gradient at all
# the logits. `tg.sigmoid(z2)` gives the probabilities.

# %% tags=["exercise"]
z2 = tg.tensor([0.0, 2.0, -1.0], requires_grad=True)
y2 = tg.tensor([1.0, 0.0, 0.0])
loss2 = F.binary_cross_entropy_with_logits(z2, y2)
dz2 = (tg.sigmoid(z2) - y2) / 3  # solution
# wrong: dz2 = tg.sigmoid(z2) - y2
# wrong: dz2 = tg.sigmoid(z2) / 3
# wrong: dz2 = (y2 - tg.sigmoid(z2)) / 3
verdict = tg.check_gradient(loss2, z2, dz2)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# In **logistic regression**, the logits are $z_i = w x_i + b$. Write its backward pass. All four
# examples use the same $w$ and $b$, so remember from lesson 1 what happens when a tensor has
# several paths to the loss. You will need `.sum()`.

# %% tags=["exercise"]
x3 = tg.tensor([-2.0, -0.5, 1.0, 3.0])
y3 = tg.tensor([0.0, 1.0, 1.0, 1.0])
w = tg.tensor(-0.7, requires_grad=True)
b = tg.tensor(0.2, requires_grad=True)
z3 = w * x3 + b
loss3 = F.binary_cross_entropy_with_logits(z3, y3)
dz3 = (tg.sigmoid(z3) - y3) / 4  # solution
# wrong: dz3 = tg.sigmoid(z3) - y3
dw = (dz3 * x3).sum()  # solution
# wrong: dw = (dz3 * x3).mean()
# wrong: dw = dz3.sum() * x3.sum()
db = dz3.sum()  # solution
# wrong: db = dz3.mean()
verdict = tg.check_backward(loss3, {z3: dz3, w: dw, b: db})
print(verdict)
