# %% [markdown]
# # 12. Initialisation and gradient flow
#
# Training starts from random weights. They must be random, because units that start equal get
# equal gradients and stay equal. In a deep network, their size matters too.
#
# One unit computes $z = \sum_{i=1}^{n} x_i w_i$ from $n$ inputs. If the weights are independent,
# with mean 0 and standard deviation $\sigma$, the variances of the terms add up:
#
# $$\mathrm{E}[z^2] = n \sigma^2 \, \mathrm{E}[x^2].$$
#
# So a layer multiplies the typical size of its input by $\sigma \sqrt{n}$, which we call the
# **gain**. The backward pass goes through the same weights. For $h = \tanh(xW)$,
#
# $$\frac{\partial L}{\partial x} =
# \left( \frac{\partial L}{\partial h} \odot (1 - h^2) \right) W^\top,$$
#
# where $\odot$ multiplies element by element. In a square layer, the gradient is multiplied by
# the gain, and by the slope of tanh, which is at most 1. This happens again in every layer. A
# factor below 1 makes the gradient **vanish**, and a factor above 1 makes it **explode**.
#
# ## Predict
#
# We build ten tanh layers with the gains 0.2, 1 and 8. The outputs of a layer are called its
# **activations**. For each gain, will those of the last layer be near 0, near ±1, or in between?
# Will the gradient at the first layer be smaller or larger than at the last?

# %%
from itertools import pairwise

import tinygrad_ce as tg
from tinygrad_ce import nn
from tinygrad_ce.nn import functional as F
from tinygrad_ce.teach import check_answer, plot, show
from tinygrad_ce.teach.toys import toy

x, y = toy("spiral", 90)


def network(gain):
    tg.manual_seed(0)
    layers = []
    for inputs, outputs in pairwise([2] + [32] * 10):
        layer = nn.Linear(inputs, outputs, bias=False)
        nn.init.normal_(layer.weight, std=gain / inputs**0.5)
        layers += [layer, nn.Tanh()]
    return nn.Sequential(*layers, nn.Linear(32, 3))


sizes, gradients = {}, {}
for gain in (0.2, 1, 8):
    h, activations = x, []
    for layer in network(gain):
        h = layer(h)
        if isinstance(layer, nn.Tanh):
            h.retain_grad()  # otherwise only the weights keep their gradients
            activations.append(h)
    F.cross_entropy(h, y).backward()
    sizes[f"gain {gain}"] = range(1, 11), [a.std().item() for a in activations]
    gradients[f"gain {gain}"] = range(1, 11), [a.grad.std().item() for a in activations]
axes = {"xlabel": "layer", "ylabel": "standard deviation", "log": "y"}
left, right = plot(sizes, title="Activations", **axes), plot(gradients, title="Gradients", **axes)
show(left + right, "12_flow.svg")

# %% [markdown]
# Read the activations from left to right, and the gradients from right to left, as the two
# passes do. With a gain of 0.2, both the activations and the gradients shrink about five times
# in each layer. With a gain of 1, they change only slowly.
#
# With a gain of 8, most units are **saturated**: they are near ±1, where tanh is flat. You might
# expect the gradient to vanish, but it grows. The few units that are not saturated pass it on
# through very large weights.
#
# ## Does it learn?
#
# Now we train the three networks under `tg.watch()`, with the same data and learning rate.

# %%
runs = {}
for gain in (0.2, 1, 8):
    model = network(gain)
    optimizer = tg.optim.SGD(model.parameters(), lr=0.03, momentum=0.8)
    with tg.watch() as run:
        for _ in range(80):
            optimizer.zero_grad()
            F.cross_entropy(model(x), y).backward()
            optimizer.step()
    runs[gain] = run
    print(f"Gain {gain}: {run}\n")
show(runs[0.2], "12_vanishing.html")

# %% [markdown]
# Only the gain of 1 learns the spiral well. The gain of 0.2 stays at $\log 3 \approx 1.1$, the
# loss of guessing, and the gain of 8 gets less than half of the way from there to 0. Both poor runs
# get a finding that says what was measured. The report is of the gain 0.2. Scroll inside it, and
# compare the activations of its first and last layers. Then put `runs[8]` in a cell to see
# saturation.
#
# The rule $\sigma = 1/\sqrt{n}$ is called LeCun initialisation. For a square layer, Xavier
# initialisation is the same. A ReLU sets half of its inputs to 0, which halves the mean square.
# Kaiming initialisation makes up for that with $\sigma = \sqrt{2/n}$.
#
# ## Exercise 1
#
# A linear layer has 400 inputs, 100 outputs and no activation. Which standard deviation of the
# weights gives outputs of the same size as the inputs?


# %% tags=["exercise"]
def output_size(std):
    tg.manual_seed(0)
    return (tg.randn(200, 400) @ (tg.randn(400, 100) * float(std))).std().item()


def about_the_size(std):
    return (
        f"Inputs of size 1 gave outputs of size {output_size(std):.3g}. "
        "Count the terms in one sum, and set σ√n to 1."
    )


linear_std = 1 / 400**0.5  # solution
# wrong: linear_std = 1 / 400
# wrong: linear_std = 1 / 100**0.5
# wrong: linear_std = (2 / 500) ** 0.5
# wrong: linear_std = 1 / 500**0.5
verdict = check_answer(linear_std, lambda std: abs(output_size(std) - 1) < 0.04, about_the_size)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Send a gradient back through one sigmoid layer. Write the gradient of `below` from `upstream`,
# `above` and `V`. The slope of the sigmoid is $s(1 - s)$, where $s$ is its output. How large can
# that slope be, and what does this mean for ten such layers?

# %% tags=["exercise"]
tg.manual_seed(0)
below, V, upstream = tg.randn(5, 4, requires_grad=True), tg.randn(4, 4), tg.randn(5, 4)
above = tg.sigmoid(below @ V)
total = (above * upstream).sum()  # so the gradient of `above` is `upstream`
dbelow = (upstream * above * (1 - above)) @ V.T  # solution
# wrong: dbelow = upstream @ V.T
# wrong: dbelow = (upstream * above * (1 - above)) @ V
verdict = tg.check_gradient(total, below, dbelow)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# Derive a rule of your own. A leaky ReLU keeps a positive input, and multiplies a negative input
# by `slope`. Half of the inputs are negative. Which $\sigma$ keeps the mean square the same in
# layers of width `n`? The check sends data through such a layer, for several widths and slopes.


# %% tags=["exercise"]
def leaky_std(n, slope):
    return (2 / (n * (1 + slope**2))) ** 0.5  # solution
    # wrong: return (2 / n) ** 0.5
    # wrong: return (2 / (n * (1 + slope))) ** 0.5
    # wrong: return (1 / n) ** 0.5
    # wrong: return 2 / (n * (1 + slope**2))
    # wrong: return 2 / (1 + slope) / n**0.5
    # wrong: return (2 / (100 * (1 + slope**2))) ** 0.5


def growths(stds):
    """The factor by which one layer multiplies the mean square, in each case."""
    tg.manual_seed(0)
    for (n, slope), std in zip(cases, stds, strict=True):
        inputs = tg.randn(200, n)
        outputs = F.leaky_relu(inputs @ (tg.randn(n, 1000) * float(std)), slope)
        yield ((outputs**2).mean() / (inputs**2).mean()).item()


def keeps_the_mean_square(stds):
    return all(abs(growth - 1) < 0.04 for growth in growths(stds))


def about_the_growth(stds):
    lines = [
        f"  n = {n}, slope = {slope}: {growth:.2g}"
        for (n, slope), growth in zip(cases, growths(stds), strict=True)
    ]
    advice = "Each should be 1. The sum gives nσ², and the negative half keeps slope² of its share."
    return "\n".join(["One layer multiplied the mean square by:", *lines, advice])


cases = [(100, 0.0), (400, 0.0), (100, 0.5), (100, 1.0)]
stds = [leaky_std(n, slope) for n, slope in cases]
verdict = check_answer(stds, keeps_the_mean_square, about_the_growth)
print(verdict)
