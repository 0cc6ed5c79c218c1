# %% [markdown]
# # 14. Overfitting
#
# Gradient descent lowers the loss on the training data. What we want is a low loss on new data.
# A large network can lower the first without the second, by learning the noise in its examples.
# This is called **overfitting**.
#
# To see it, we keep some data out of training. This **validation set** never causes a gradient.
# We only measure the loss on it, inside `tg.no_grad()`.
#
# Our training set has 60 points from two moons, and 9 of them have the wrong label, as happens
# in real data. The validation set has 300 other points, with correct labels. The network has
# 1,218 parameters, which is about 20 for each training point.
#
# ## Predict
#
# Sketch the training loss and the validation loss over 600 steps. Do both keep falling? What
# will the decision boundary do near a point with a wrong label?

# %%
import numpy as np

import tinygrad_ce as tg
from tinygrad_ce import nn
from tinygrad_ce.nn import functional as F
from tinygrad_ce.teach import check_answer, plot, show
from tinygrad_ce.teach.toys import toy

x, y = toy("moons", 60)
y[::7] = 1 - y[::7]  # the wrong labels
x_valid, y_valid = toy("moons", 300, seed=1)


def train(weight_decay):
    tg.manual_seed(0)
    model = nn.Sequential(
        nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 2)
    )
    optimizer = tg.optim.Adam(model.parameters(), lr=0.01, weight_decay=weight_decay)
    validation = []
    with tg.watch() as run:
        for _ in range(600):
            optimizer.zero_grad()
            F.cross_entropy(model(x), y).backward()
            optimizer.step()
            with tg.no_grad():
                validation.append(F.cross_entropy(model(x_valid), y_valid).item())
    return model, run, validation


def accuracy(model, points, labels):
    return (model(points).argmax(1) == labels).float().mean().item()


def picture(model, run, validation):
    print(f"Training accuracy: {accuracy(model, x, y):.0%}")
    print(f"Validation accuracy: {accuracy(model, x_valid, y_valid):.0%}")
    losses = plot({"training": run.losses, "validation": validation}, xlabel="step", ylabel="loss")
    return losses + plot(points=(x, y), model=model, title="The training points")


model, run, validation = train(weight_decay=0)
show(picture(model, run, validation), "14_overfitted.svg")

# %% [markdown]
# At first both losses fall, while the network learns the shape of the moons. Then the validation
# loss rises, while the network bends its boundary around the wrong labels. New points in those
# regions get a confidently wrong answer, which cross-entropy punishes heavily.
#
# Here is the report of `tg.watch()`. Drag its slider to see those regions form. The report also
# saw our validation losses, and names the step at which they were lowest. The training loss alone
# looks healthy. Only data that was kept out of training can show overfitting.

# %%
show(run, "14_overfitted.html")

# %% [markdown]
# ## Weight decay
#
# Confident answers in small regions need large weights.
# **Weight decay** adds a penalty for their size to the loss:
#
# $$L_\text{total} = L + \frac{\lambda}{2} \sum_i w_i^2.$$
#
# A weight now stays large only if it lowers $L$ by enough to pay for its penalty.

# %%
decayed = train(weight_decay=0.02)
show(picture(*decayed), "14_weight_decay.svg")

# %% [markdown]
# The training accuracy is worse, and the validation accuracy is better. The boundary ignores most
# wrong labels. Here the validation loss is even below the training loss, since only the training
# set has wrong labels. Too large a $\lambda$ would cause **underfitting**, where both are high.
#
# We choose $\lambda$ by looking at the validation set, so its score is a little too hopeful.
# For a final score, use a third set, the **test set**, and use it only once.
#
# ## Exercise 1
#
# **Early stopping** is another fix: keep the weights from the best step. The lists `run.losses`
# and `validation` hold the losses of the first run. Write an expression for the step to keep.
# Steps are counted from 0, like the positions in a list.


# %% tags=["exercise"]
def is_best(step):
    return step == np.argmin(validation)


def about_the_step(step):
    if step not in range(len(validation)):
        return f"There is no step {step}. Give the position of a minimum, and not its value."
    return (
        f"At step {int(step)}, the training loss is {run.losses[int(step)]:.4g}, and the "
        f"validation loss is {validation[int(step)]:.4g}. Another step does better on new data."
    )


best_step = np.argmin(validation)  # solution
# wrong: best_step = np.argmin(run.losses)
# wrong: best_step = min(validation)
# wrong: best_step = np.argmax(validation)
verdict = check_answer(best_step, is_best, about_the_step)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Write the gradient of `penalised` with respect to `V`. The gradient of the logits is `error`.
# Then put your answer into a step of gradient descent on paper. Why is this called "decay"?

# %% tags=["exercise"]
tg.manual_seed(0)
V, decay = tg.randn(2, 2, requires_grad=True), 0.1
logits = x @ V
penalised = F.cross_entropy(logits, y) + decay / 2 * (V**2).sum()
error = (logits.softmax(1) - F.one_hot(y)) / len(y)
dV = x.T @ error + decay * V  # solution
# wrong: dV = x.T @ error
# wrong: dV = x.T @ error + decay * V.sum()
# wrong: dV = x.T @ error + decay / 2 * V
verdict = tg.check_gradient(penalised, V, dV)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# **Dropout** sets each activation to 0 with probability $p$ during training, so that no unit
# can rely on another. It scales the others by $1/(1 - p)$, which keeps the mean the same. Write
# the gradient of `W1` through a layer with dropout. The gradient of `scores` is `dscores`.
# First find `dhidden`, the gradient of `hidden` before the mask.

# %% tags=["exercise"]
tg.manual_seed(0)
W1, W2, p = tg.randn(2, 8, requires_grad=True), tg.randn(8, 2), 0.25
mask = (tg.rand(60, 8) > p).float()
hidden = tg.tanh(x @ W1)
scores = (hidden * mask / (1 - p)) @ W2
dropout_loss = F.cross_entropy(scores, y)
dscores = (scores.softmax(1) - F.one_hot(y)) / len(y)
dhidden = dscores @ W2.T * mask / (1 - p)  # solution
# wrong: dhidden = dscores @ W2.T * mask
# wrong: dhidden = dscores @ W2.T / (1 - p)
dW1 = x.T @ (dhidden * (1 - hidden**2))  # solution
# wrong: dW1 = x.T @ dhidden
verdict = tg.check_backward(dropout_loss, {hidden: dhidden, W1: dW1})
print(verdict)
