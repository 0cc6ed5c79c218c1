# %% [markdown]
# # 14. Learning rate and momentum
#
# Backpropagation says which way is downhill. It does not say how far to go. Gradient descent
# takes the step $w \leftarrow w - \eta \, \partial L / \partial w$, and you must choose the
# **learning rate** $\eta$.
#
# Take the simplest loss, $L = \frac12 c w^2$, where $c$ is the **curvature**. Its gradient is
# $cw$, so one step gives
#
# $$w \leftarrow (1 - \eta c) \, w.$$
#
# Every step multiplies $w$ by the same factor. With a small $\eta$, the factor is almost 1 and
# learning is slow. Above $\eta = 1/c$ the factor is negative, so $w$ jumps across the minimum.
# If the factor is below $-1$, each jump is longer than the last, and the run **diverges**.
#
# A real loss has many curvatures at once. The valley $L = \frac12 (w_1^2 + 25 w_2^2)$ has two.
# The steep direction limits the learning rate, and the flat direction then moves slowly.
#
# **Momentum** helps. It keeps a velocity $v$, which starts at 0 and adds up past gradients:
#
# $$v \leftarrow \beta v + \frac{\partial L}{\partial w}, \qquad w \leftarrow w - \eta v.$$
#
# Gradients that keep changing sign partly cancel. Gradients that agree add up, to a step that is
# up to $1/(1 - \beta)$ times as long.
#
# ## Predict
#
# We take 40 steps in this valley, with the learning rates 0.01, 0.07 and 0.082. Work out the
# factor for $w_2$ in each case. Which path is smooth, which zigzags inwards, and which diverges?

# %%
import matplotlib.pyplot as plt
import numpy as np

import tinygrad_ce as tg
from tinygrad_ce import nn
from tinygrad_ce.nn import functional as F
from tinygrad_ce.teach import check_answer, show
from tinygrad_ce.teach.toys import toy


def descend(curvatures, lr, momentum=0.0, steps=40):
    """The weights after each step, when they all start at 1."""
    w = tg.ones(len(curvatures), requires_grad=True)
    optimizer = tg.optim.SGD([w], lr=lr, momentum=momentum)
    path = [w.tolist()]
    for _ in range(steps):
        optimizer.zero_grad()
        (tg.tensor(curvatures) * w**2 / 2).sum().backward()
        optimizer.step()
        path.append(w.tolist())
    return np.array(path)


w1, w2 = np.meshgrid(np.linspace(-0.3, 1.1, 40), np.linspace(-2, 2, 40))
figure, panels = plt.subplots(1, 4, figsize=(11, 3), sharey=True)
settings = [(0.01, 0), (0.07, 0), (0.082, 0), (0.04, 0.65)]
for axes, (lr, momentum) in zip(panels, settings, strict=True):
    path = descend([1.0, 25.0], lr, momentum)
    axes.contour(w1, w2, (w1**2 + 25 * w2**2) / 2, [0.1, 0.5, 2, 8, 32], colors="lightgray")
    axes.plot(*path.T, ".-", linewidth=0.7)
    axes.plot(0, 0, "k+")
    axes.set(title=f"η = {lr}, β = {momentum}", xlabel="w₁", ylim=(-2, 2))
    print(f"η = {lr}, β = {momentum}: ends {np.linalg.norm(path[-1]):.4f} from the minimum")
panels[0].set_ylabel("w₂")
figure.subplots_adjust(left=0.06, right=0.98, bottom=0.17)
show(figure, "14_valley.svg")

# %% [markdown]
# The factors for $w_2$ are 0.75, −0.75 and −1.05. The first path soon reaches the floor of the
# valley, but is still far from the minimum at the cross. The second zigzags inwards, and the
# third leaves the picture. The fourth has momentum, and ends closest.
#
# ## A real network
#
# The curvatures of a network are unknown, and they change as it learns. So we try several
# learning rates, and look at the loss. `tg.watch()` records a loop, and reports what went wrong.


# %%
def train(lr, momentum):
    tg.manual_seed(0)
    x, y = toy("spiral", 120)
    model = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 3))
    optimizer = tg.optim.SGD(model.parameters(), lr=lr, momentum=momentum)
    with tg.watch() as run:
        for _ in range(200):
            optimizer.zero_grad()
            F.cross_entropy(model(x), y).backward()
            optimizer.step()
    return run


figure, axes = plt.subplots(figsize=(7, 4))
for lr, momentum in [(0.0001, 0), (1000, 0), (0.3, 0), (0.3, 0.9)]:
    run = train(lr, momentum)
    axes.semilogy(run.losses, label=f"η = {lr}, β = {momentum}")
    print(f"η = {lr}, β = {momentum}: {run}\n")
axes.set(xlabel="step", ylabel="loss")
axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
figure.tight_layout()
show(figure, "14_losses.svg")
show(run, "14_momentum.html")

# %% [markdown]
# The smallest rate leaves the loss near $\log 3 \approx 1.1$, which is the loss of guessing among
# three classes. The largest makes it far worse than guessing. A rate of 0.3 learns, and with
# momentum it learns much faster. In practice, try rates that differ by factors of about 3, and
# keep one a little below the first that is unstable.
#
# The report is of the run with momentum. Drag its slider to see the decision boundary bend.
#
# ## Exercise 1
#
# Let $L = 5w^2$. Above which learning rate does gradient descent without momentum diverge?


# %% tags=["exercise"]
def is_the_limit(rate):
    below, above = (descend([10.0], rate * factor, steps=1) for factor in (0.98, 1.02))
    return abs(below[-1, 0]) < 1 < abs(above[-1, 0])


limit = 2 / 10  # solution
# wrong: limit = 1 / 10
# wrong: limit = 2 / 5
hint = "Find c from the gradient. For which rate is the factor 1 − ηc exactly −1?"
verdict = check_answer(limit, is_the_limit, hint)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Do the optimizer's work by hand. Let $L = w^2$, $\eta = 0.1$ and $\beta = 0.9$, and start at
# $w = 1$. Give the weight after each of the first three steps. Remember to keep the velocity.
# Use three decimals.


# %% tags=["exercise"]
def matches_the_optimizer(weights):
    return np.allclose(weights, descend([2.0], 0.1, 0.9, steps=3)[1:, 0], atol=0.001)


after_one = 1 - 0.1 * 2  # solution
after_two = 0.8 - 0.1 * (0.9 * 2 + 1.6)  # solution
# wrong: after_two = 0.8 - 0.1 * 1.6
after_three = 0.46 - 0.1 * (0.9 * 3.4 + 0.92)  # solution
# wrong: after_three = 0.46 - 0.1 * (0.9 * 1.6 + 0.92)
hint = "In each step, first update v with the gradient 2w, and then move w by the new v."
verdict = check_answer((after_one, after_two, after_three), matches_the_optimizer, hint)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# A narrower valley has the curvatures 1 and 400. Choose $\eta$ and $\beta$ so that both weights
# stay within 0.01 of the minimum from step 100 to step 120. No learning rate can do this without
# momentum. With momentum, a direction is stable while $\eta c < 2(1 + \beta)$. You can try your
# ideas with `descend([1.0, 400.0], lr, momentum, steps=120)`.


# %% tags=["exercise"]
def settles(choice):
    return np.abs(descend([1.0, 400.0], *choice, steps=120)[100:]).max() < 0.01


my_lr = 0.008  # solution
# wrong: my_lr = 0.001
# wrong: my_lr = 0.01
my_momentum = 0.85  # solution
# wrong: my_momentum = 0.99
hint = "A small η or β is slow. An η at the limit, or a β near 1, swings for too long."
verdict = check_answer((my_lr, my_momentum), settles, hint)
print(verdict)
