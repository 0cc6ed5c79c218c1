# %% [markdown]
# # 21. Real data, and on to PyTorch
#
# A model is useful only if it is right about examples that it has not seen. So with real data we
# first put some rows aside as a *test set*. We train on the other rows, and then measure the
# *accuracy* on the $M$ test rows:
#
# $$\text{accuracy} = \frac{\text{number of right predictions}}{M}.$$
#
# Two cells take their data from scikit-learn, and one saves a file with safetensors. A browser has
# neither package, but the exercises work without those cells.

# %%
from pathlib import Path

import tinygrad_ce as tg
from tinygrad_ce import nn, teach
from tinygrad_ce.nn import functional as F

Path("out").mkdir(exist_ok=True)  # for the weights that we save

# %% [markdown]
# ## A table
#
# The table is M. Forina's chemical analyses of 178 Italian wines of three kinds. Its 13 columns
# have very different sizes: one is below 1, and another goes above 1000. So we standardise
# each column as $(x - \mu)/\sigma$, and then train one linear layer. We take $\mu$ and $\sigma$
# from the training rows, so that nothing about the test set leaks into the model.

# %%
from sklearn.datasets import load_wine  # noqa: E402

tg.manual_seed(0)
wines, kinds = map(tg.tensor, load_wine(return_X_y=True))
known, new = tg.randperm(len(wines)).split(133)
wines = ((wines - wines[known].mean(0)) / wines[known].std(0)).float()
layer = nn.Linear(13, 3)
optimizer = tg.optim.SGD(layer.parameters(), lr=0.1)
for _ in range(100):
    optimizer.zero_grad()
    F.cross_entropy(layer(wines[known]), kinds[known]).backward()
    optimizer.step()
right = layer(wines[new]).argmax(1) == kinds[new]
print(f"Wines: {right.float().mean():.1%} of {len(new)} right")

# %% [markdown]
# With 45 test rows, one wine changes the accuracy by more than 2 points. Do not trust small
# differences between scores on a set of this size. For tables of your own, `tg.Classifier` does
# the scaling and the training for you.
#
# ## Images
#
# Next come E. Alpaydin and C. Kaynak's handwritten digits, of $8 \times 8$ pixels. A stroke looks
# the same wherever it is in the image. So the convolution of lesson 16 slides one small filter $K$
# over the image, and uses the same weights at every position:
#
# $$A_{ij} = b + \sum_{u=0}^{2} \sum_{v=0}^{2} K_{uv} \, X_{i+u,\,j+v}.$$
#
# After the ReLU, max pooling keeps the largest value of each $2 \times 2$ block. We train on
# *mini-batches* of 32 images, in a new random order for each pass through the data.
#
# ## Predict
#
# The first layer has 16 filters of size $3 \times 3$, and each has one bias. How many parameters is
# that? In how many positions does a filter fit? Why does the last layer have 144 inputs?

# %%
from sklearn.datasets import load_digits  # noqa: E402

tg.manual_seed(0)
pixels, digits = load_digits(return_X_y=True)
images = tg.tensor(pixels).float().reshape(-1, 1, 8, 8) / 16  # from 0 (paper) to 1 (ink)
labels = tg.tensor(digits)
known, new = tg.randperm(len(images)).split(1400)
model = nn.Sequential(
    nn.Conv2d(1, 16, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(144, 10)
)
optimizer = tg.optim.Adam(model.parameters(), lr=0.02)
for _ in range(5):
    for rows in known[tg.randperm(len(known))].split(32):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(images[rows]), labels[rows])
        loss.backward()
        optimizer.step()
right = model(images[new]).argmax(1) == labels[new]
print(f"Digits: {right.float().mean():.1%} of {len(new)} right")
right = model(255 - 255 * images[new]).argmax(1) == labels[new]
print(f"The same digits, with paper as 255 and ink as 0: {right.float().mean():.1%} right")
teach.show(tg.draw(loss), "21_cnn.svg")

# %% [markdown]
# The convolution has only $16 \cdot (9 + 1) = 160$ parameters. A filter fits in $6 \times 6$
# positions, and pooling leaves $3 \times 3$. So each image becomes $16 \cdot 3 \cdot 3 = 144$
# numbers. Find these shapes in the picture. Their first axis counts the images of the last batch.
#
# The second score is a warning. The model fails on the same digits when their pixels are stored in
# another way. A trained model needs its inputs in the form that it was trained on.
#
# ## On to PyTorch
#
# When you need a GPU, move to PyTorch. The code that builds and trains this network stays the same,
# with `torch` in place of `tg`. The next cell saves the weights, and PyTorch can load them:
#
# ```python
# from safetensors.torch import load_file
#
# model.load_state_dict(load_file("out/21_cnn.safetensors"))
# ```

# %%
tg.save(model.state_dict(), "out/21_cnn.safetensors")

# %% [markdown]
# ## Exercise 1
#
# An image of $28 \times 28$ pixels goes through the same convolution and pooling. How many inputs
# does the last layer need now?

# %% tags=["exercise"]
features = 16 * 13 * 13  # solution
# wrong: features = 16 * 14 * 14
# wrong: features = 13 * 13
pooled = F.max_pool2d(F.conv2d(tg.zeros(1, 1, 28, 28), tg.zeros(16, 1, 3, 3)), 2)
verdict = teach.check_answer(
    features,
    lambda answer: answer == pooled.numel(),
    lambda answer: (
        f"With 16 filters, that leaves {answer / 16:.4g} positions for each. "
        "Count the positions where a filter fits, and then halve each side."
    ),
)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# A friend scans some digits. In a scan, paper is 255 and full ink is 0. Convert a scan to the form
# that the model was trained on, where paper is 0 and full ink is 1. A pale digit must stay pale.


# %% tags=["exercise"]
def converted(scan):
    return 1 - scan / 255  # solution
    # wrong: return scan / 255
    # wrong: return 255 - scan
    # wrong: return (scan - scan.mean()) / scan.std()
    # wrong: return (scan.max() - scan) / (scan.max() - scan.min())
    # wrong: return (scan < 128).float()


pale = tg.tensor([255.0, 204.0, 153.0, 51.0])
verdict = teach.check_answer(
    converted(pale),
    lambda answer: tg.allclose(answer, tg.tensor([0.0, 0.2, 0.4, 0.8]), atol=0.005),
    lambda answer: (
        f"You turn the pixels {pale.tolist()} into {[round(n, 2) for n in answer.tolist()]}. "
        "Paper must become 0, and a pixel of 51 has 80% of full ink."
    ),
)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# A real data set is too large for one backward pass, and its last mini-batch is often smaller than
# the others. Here 10 rows are split into batches of 4, 4 and 2. `first`, `second` and `third` are
# the gradients of each batch's mean loss. Combine them into the gradient of the mean over all rows.


# %% tags=["exercise"]
def combined(first, second, third):
    return (4 * first + 4 * second + 2 * third) / 10  # solution
    # wrong: return (first + second + third) / 3
    # wrong: return first + second + third
    # wrong: return 4 * first + 4 * second + 2 * third


def gradient_on(rows):
    return tg.autograd.grad(F.cross_entropy(table[rows] @ W, classes[rows]), W)[0]


def shares(_):
    early, _, late = combined(*tg.eye(3)).tolist()
    return (
        f"In your formula, a row of the first batch counts {early / 4:.3g}, and a row of the third "
        f"counts {late / 2:.3g}. How much does each row count in the mean over all ten?"
    )


tg.manual_seed(1)
table, classes, W = tg.randn(10, 5), tg.arange(10) % 3, tg.randn(5, 3, requires_grad=True)
verdict = teach.check_answer(
    combined(*map(gradient_on, tg.arange(10).split(4))),
    lambda answer: tg.allclose(answer, gradient_on(tg.arange(10)), atol=1e-5),
    shares,
)
print(verdict)
