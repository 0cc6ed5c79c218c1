# %% [markdown]
# # 11. Learning rate and momentum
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
# A fourth run has momentum. The optimizer `SGD` takes exactly the steps above.

# %%
import numpy as np

import tinygrad_ce as tg
from tinygrad_ce import nn
from tinygrad_ce.nn import functional as F
from tinygrad_ce.teach import check_answer, plot, show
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


def valley(lr, momentum):
    path, angle = descend([1.0, 25.0], lr, momentum), np.linspace(0, 2 * np.pi, 100)
    title = f"η = {lr}, β = {momentum}"
    print(f"{title}: ends {np.linalg.norm(path[-1]):.4f} from the minimum")
    curves = {"path": (path[:, 0], path[:, 1]), "where L = 0.5": (np.cos(angle), np.sin(angle) / 5)}
    axes = {"xlabel": "w₁", "ylabel": "w₂", "xlim": (-0.3, 1.1), "ylim": (-2, 2)}
    return plot(curves, points={"minimum": (0, 0)}, title=title, **axes)


show(valley(0.01, 0) + valley(0.07, 0) + valley(0.082, 0) + valley(0.04, 0.65), "11_valley.svg")

# %% [markdown]
# The factors for $w_2$ are 0.75, −0.75 and −1.05. The first path soon reaches the floor of the
# valley, but is still far from the minimum at the dot. The second zigzags inwards, and the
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


runs = {}
for lr, momentum in [(0.0001, 0), (1000, 0), (0.3, 0), (0.3, 0.9)]:
    name = f"η = {lr}, β = {momentum}"
    runs[name] = train(lr, momentum)
    print(f"{name}: {runs[name]}\n")
curves = {name: run.losses for name, run in runs.items()}
show(plot(curves, xlabel="step", ylabel="loss", log="y"), "11_losses.svg")
show(runs["η = 0.3, β = 0.9"], "11_momentum.html")

# %% [markdown]
# The smallest rate leaves the loss near $\log 3 \approx 1.1$, which is the loss of guessing among
# three classes. The largest throws it up to hundreds of times that. Its loss then jumps up and
# down, and where it ends is a matter of luck. A rate of 0.3 learns, and with momentum it learns
# much faster. In practice, try rates that differ by factors of about 3, and keep one a little below
# the first that is unstable.
#
# The report is of the run with momentum. Drag its slider to see the decision boundary bend.
#
# ## Exercise 1
#
# Let $L = 5w^2$. Above which learning rate does gradient descent without momentum diverge?


# %% tags=["exercise"]
def after_one_step(rate):
    return descend([10.0], float(rate), steps=1)[-1, 0]


def is_the_limit(rate):
    return abs(after_one_step(0.98 * rate)) < 1 < abs(after_one_step(1.02 * rate))


def about_the_rate(rate):
    w = after_one_step(rate)
    return f"At that rate, one step takes w from 1 to {w:.3g}. At the limit, it lands on −1."


limit = 2 / 10  # solution
# wrong: limit = 1 / 10
# wrong: limit = 2 / 5
verdict = check_answer(limit, is_the_limit, about_the_rate)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Do the optimizer's work by hand. Let $L = w^2$, $\eta = 0.1$ and $\beta = 0.9$, and start at
# $w = 1$. Give the weight after each of the first three steps. Remember to keep the velocity.
# Use three decimals.


# %% tags=["exercise"]
def wrong_steps(weights):
    path = descend([2.0], 0.1, 0.9, steps=3)[:, 0]
    return [step for step, w in enumerate(weights, 1) if not abs(float(w) - path[step]) < 0.001]


def about_the_steps(weights):
    step = wrong_steps(weights)[0]
    before, after = map(float, (1, *weights)[step - 1 : step + 1])
    return (
        f"Step {step} is the first that is wrong. It moves w from {before:.3g} to {after:.3g}, so "
        f"it used the velocity {(before - after) / 0.1:.3g}. The new velocity must be 0.9 times "
        f"the old one, plus the gradient 2w = {2 * before:.3g}."
    )


after_one = 1 - 0.1 * 2  # solution
# wrong: after_one = 1 - 0.1 * 1
# wrong: after_one = 1 - 0.1 * (0.1 * 2)
after_two = 0.8 - 0.1 * (0.9 * 2 + 1.6)  # solution
# wrong: after_two = 0.8 - 0.1 * 1.6
after_three = 0.46 - 0.1 * (0.9 * 3.4 + 0.92)  # solution
# wrong: after_three = 0.46 - 0.1 * (0.9 * 1.6 + 0.92)
answers = after_one, after_two, after_three
verdict = check_answer(answers, lambda weights: not wrong_steps(weights), about_the_steps)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# A narrower valley has the curvatures 1 and 400. Choose $\eta$ and $\beta$ so that both weights
# stay within 0.01 of the minimum from step 100 to step 120. No learning rate can do this without
# momentum. With momentum, a direction is stable while $\eta c < 2(1 + \beta)$. You can try your
# ideas with `descend([1.0, 400.0], lr, momentum, steps=120)`.


# %% tags=["exercise"]
def narrow_path(choice):
    with np.errstate(all="ignore"):  # a run that diverges can overflow
        return descend([1.0, 400.0], *map(float, choice), steps=120)


def settles(choice):
    return np.abs(narrow_path(choice)[100:]).max() < 0.01


def about_the_path(choice):
    path = narrow_path(choice)
    distances = np.abs(path[100:]).max(0)
    if not distances.max() <= np.abs(path[:20]).max():
        return "The run diverges: its swings grow. Keep β below 1, and ηc below 2(1 + β)."
    worst = distances.argmax()
    crossings = (np.diff(np.sign(path[:, worst])) != 0).sum()
    facts = f"After step 100, w{'₁₂'[worst]} is still up to {distances[worst]:.2g} from the minimum"
    if crossings == 0:
        return f"{facts}, and it has never crossed it. It is too slow: raise η or β."
    cause = "β is near 1, or when η is near its limit" if worst else "β is near 1"
    return f"{facts}, after {crossings} swings across it. Swings fade slowly when {cause}."


my_lr = 0.008  # solution
# wrong: my_lr = 0.001
# wrong: my_lr = 0.01
my_momentum = 0.85  # solution
# wrong: my_momentum = 0.99
# wrong: my_momentum = 0
verdict = check_answer((my_lr, my_momentum), settles, about_the_path)
print(verdict)
