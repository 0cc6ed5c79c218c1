# %% [markdown]
# # 7. Five broken models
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

tg.manual_seed(0)
x, y = toy("moons")

model = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2), nn.Softmax(1))
loss = F.cross_entropy(model(x), y)
loss.backward()
findings = tg.diagnose(loss, model)
print(findings)
teach.show(tg.draw(loss, mark=findings), "07_marked.svg")

# %% [markdown]
# **Softmax twice.** `cross_entropy` applies its own softmax. Here its inputs are already
# probabilities, so the best that it can receive is $(1, 0)$. The loss cannot go below
#
# $$-\ln \frac{e^1}{e^1 + e^0} = \ln\left(1 + \frac{1}{e}\right) \approx 0.31.$$
#
# The picture marks the softmax that should go. Now the second model:

# %%
model = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1))
loss = ((model(x) - y) ** 2).mean()
loss.backward()
print(tg.diagnose(loss, model))

# %% [markdown]
# **Silent broadcasting.** A column of $N$ predictions minus a row of $N$ targets is an $N \times N$
# table. The loss is $\frac{1}{N^2} \sum_i \sum_j (\hat y_i - y_j)^2$. It is smallest when every
# prediction is the mean of the targets, so the model learns to ignore its input. The third model:

# %%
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
# start at random values. The fifth model:

# %%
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
# use this function, which trains a copy of a model and returns its last loss.


# %%
def loss_after_training(network, inputs, criterion=F.cross_entropy):
    network = copy.deepcopy(network)
    optimizer = tg.optim.SGD(network.parameters(), lr=0.3, momentum=0.9)
    for _ in range(200):
        optimizer.zero_grad()
        criterion(network(inputs), y).backward()
        optimizer.step()
    return F.cross_entropy(network(inputs), y).item()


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
    "At best, the loss gets a 1 and nine zeros as its logits. What is their softmax?",
)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Write a model for the moons that has none of the five mistakes. It must take two inputs, give two
# logits, and reach a loss below 0.1.

# %% tags=["exercise"]
tg.manual_seed(0)
repaired = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2))  # solution
# wrong: repaired = nn.Sequential(nn.Linear(2, 8), nn.Linear(8, 2))
# wrong: repaired = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2), nn.Softmax(1))
# wrong: repaired = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 3))
verdict = teach.check_answer(
    repaired,
    lambda answer: answer(x).shape[1] == 2 and loss_after_training(answer, x) < 0.1,
    "Use 8 or more hidden units and an activation, and end with two logits.",
)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# A friend trains `network` on `readings` with `F.nll_loss`, which expects log-probabilities, and
# has made two mistakes. Find them with `tg.diagnose` in a new cell. Then compute better inputs from
# `readings`, and choose a better loss function.

# %% tags=["exercise"]
tg.manual_seed(0)
readings = x * tg.tensor([900.0, 0.02]) + tg.tensor([5000.0, 3.0])
network = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2))
inputs = (readings - readings.mean(0)) / readings.std(0)  # solution
# wrong: inputs = readings / 1000
# wrong: inputs = (readings - readings.mean()) / readings.std()
criterion = F.cross_entropy  # solution
# wrong: criterion = F.nll_loss
verdict = teach.check_answer(
    (inputs, criterion),
    lambda answer: loss_after_training(network, *answer) < 0.1,
    "The loss stays above 0.1. Is each column standardised? Does your loss expect logits?",
)
print(verdict)
