# %% [markdown]
# # 15. Five broken models
#
# Backpropagation gives the right gradient of the program that you wrote, even when that is not the
# program that you meant. So most mistakes in a network raise no error. The model just learns less
# than it should. In this lesson you meet five such mistakes, and work out why each one does harm.
#
# After `backward()`, `tg.diagnose` reads the graph and its gradients, and reports what looks wrong.
# The data is two half moons, with the labels 0 and 1.
#
# ## Predict
#
# Each of the next five cells has one mistake. Before you run a cell, point at the mistake, and say
# what it will do to training. Start with this one: can its loss ever come close to zero?

# %%
import copy
import math

import tinygrad_ce as tg
from tinygrad_ce import nn, teach
from tinygrad_ce.nn import functional as F
from tinygrad_ce.teach.toys import toy

x, y = toy("moons", seed=0)

tg.manual_seed(0)
model = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2), nn.Softmax(1))
loss = F.cross_entropy(model(x), y)
loss.backward()
findings = tg.diagnose(loss, model)
print(findings)
teach.show(tg.draw(loss, mark=findings), "15_marked.svg")

# %% [markdown]
# **Softmax twice.** `cross_entropy` applies its own softmax. Here its inputs are already
# probabilities, so the best that it can receive is $(1, 0)$. The loss cannot go below
#
# $$-\log \frac{e^1}{e^1 + e^0} = \log\left(1 + \frac{1}{e}\right) \approx 0.31.$$
#
# The picture marks the softmax that should go. Now the second model:

# %%
tg.manual_seed(0)
model = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1))
loss = ((model(x) - y) ** 2).mean()
loss.backward()
print(tg.diagnose(loss, model))

# %% [markdown]
# **Silent broadcasting.** A column of $N$ predictions minus a row of $N$ targets is an $N \times N$
# table. The loss is $\frac{1}{N^2} \sum_i \sum_j (\hat y_i - y_j)^2$. It is smallest when every
# prediction is the mean of the targets, so the model learns to ignore its input. The third model:

# %%
tg.manual_seed(0)
model = nn.Sequential(nn.Linear(2, 8), nn.Linear(8, 2))
loss = F.cross_entropy(model(x), y)
loss.backward()
print(tg.diagnose(loss, model))

# %% [markdown]
# **No activation.** Since $(X W_1) W_2 = X (W_1 W_2)$, this network is one linear layer. It draws a
# straight border, and no straight border separates the moons. The fourth model:

# %%
model = nn.Sequential(nn.Linear(2, 8), nn.Sigmoid(), nn.Linear(8, 2))
for parameter in model.parameters():
    nn.init.zeros_(parameter)
loss = F.cross_entropy(model(x), y)
loss.backward()
print(tg.diagnose(loss, model))

# %% [markdown]
# **Equal weights.** Units with the same weights compute the same output, and get the same gradient.
# After the update they are still the same, so eight units do the work of one. This is why weights
# start at random values, as in lesson 12. The fifth model:

# %%
tg.manual_seed(0)
model = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2))
loss = F.cross_entropy(model(x * 1000), y)
loss.backward()
print(tg.diagnose(loss, model))

# %% [markdown]
# **Unscaled inputs.** Initial weights are chosen for inputs of about size 1. Inputs near 1000 push
# the tanh to $\pm 1$, where its slope $1 - \tanh^2 u$ is almost zero. For most rows, almost no
# gradient reaches the first layer. To fix this, standardise each column: $x' = (x - \mu)/\sigma$.
#
# An empty report does not prove that a model is right. The real test is to train it. The exercises
# use the function below. It diagnoses a copy of a model, and then trains it to a loss of 0.1.


# %%
def problems(network, inputs, criterion=F.cross_entropy):
    tg.manual_seed(0)
    network = copy.deepcopy(network)
    logits = network(inputs)
    if logits.shape != (len(y), 2):
        return f"The output has the shape {tuple(logits.shape)}. Give two logits for each row."
    loss = criterion(logits, y)
    loss.backward()
    if findings := tg.diagnose(loss, network):
        return str(findings)
    for _ in range(3):
        optimizer = tg.optim.Adam(network.parameters(), lr=0.02)
        for _ in range(1000):
            optimizer.zero_grad()
            criterion(network(inputs), y).backward()
            optimizer.step()
            if (last := F.cross_entropy(network(inputs), y).item()) < 0.1:
                return ""
        for layer in network.modules():  # a good model can get stuck by chance, so start again
            if isinstance(layer, nn.Linear):
                layer.reset_parameters()
    return f"None of three runs of 1,000 steps got below 0.1. The last ended at {last:.2f}."


# %% [markdown]
# ## Exercise 1
#
# A classifier of ten digits applies softmax twice. What is the lowest loss that it can reach? Give
# two decimals, or use `math.log` and `math.e`.

# %% tags=["exercise"]
perfect = F.cross_entropy(tg.eye(10), tg.arange(10)).item()
lowest = math.log(1 + 9 / math.e)  # solution
# wrong: lowest = math.log(1 + 10 / math.e)
# wrong: lowest = math.log(10)
verdict = teach.check_answer(
    lowest,
    lambda answer: abs(answer - perfect) < 0.005,
    lambda answer: (
        f"A loss of {answer:.2f} gives the true class a probability of {math.exp(-answer):.3f}. "
        "At best, the loss gets a 1 and nine zeros as its logits. What is their softmax?"
    ),
)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Write a model for the moons that has none of the five mistakes. It must take two inputs, give two
# logits, and reach a loss below 0.1. Give it 16 or more hidden units. If training gets stuck, the
# check starts again from new weights.

# %% tags=["exercise"]
tg.manual_seed(0)
repaired = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 2))  # solution
# wrong: repaired = nn.Sequential(nn.Linear(2, 16), nn.Linear(16, 2))
# wrong: repaired = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 2), nn.Softmax(1))
# wrong: repaired = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 3))
# wrong: repaired = nn.Sequential(nn.Linear(2, 16), nn.Linear(16, 8), nn.Tanh(), nn.Linear(8, 2))
verdict = teach.check_answer(
    repaired, lambda answer: not problems(answer, x), lambda answer: problems(answer, x)
)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# A friend trains `network` on `readings` with `F.nll_loss`. That loss applies no softmax and no
# logarithm: it is minus the mean of its inputs at the true classes. Your friend has made two
# mistakes. Find them with `print(problems(network, readings, F.nll_loss))` in a new cell. Then
# compute better inputs from `readings`, and choose a better loss function.

# %% tags=["exercise"]
tg.manual_seed(0)
readings = x * tg.tensor([900.0, 0.02]) + tg.tensor([5000.0, 3.0])
network = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 2))
inputs = (readings - readings.mean(0)) / readings.std(0)  # solution
# wrong: inputs = readings / 1000
# wrong: inputs = readings - readings.mean(0)
# wrong: inputs = (readings - readings.mean()) / readings.std()
criterion = F.cross_entropy  # solution
# wrong: criterion = F.nll_loss
verdict = teach.check_answer(
    (inputs, criterion),
    lambda answer: not problems(network, *answer),
    lambda answer: (
        f"{problems(network, *answer)}\nThe standard deviations of your columns are "
        f"{answer[0][:, 0].std():.3g} and {answer[0][:, 1].std():.3g}."
    ),
)
print(verdict)
