# %% [markdown]
# # 10. Real data, and on to PyTorch
#
# A model is useful only if it is right about examples that it has not seen. So with real data we
# first put some rows aside as a *test set*. We train on the other rows, and then measure the
# *accuracy* on the $M$ test rows:
#
# $$\text{accuracy} = \frac{\text{number of right predictions}}{M}.$$
#
# ## A table
#
# The table is M. Forina's chemical analyses of 178 Italian wines of three kinds. Its 13 columns
# have very different sizes: one is below 1, and another goes above 1000. So we standardise
# each column as $(x - \mu)/\sigma$, and then train one linear layer. We take $\mu$ and $\sigma$
# from the training rows, so that nothing about the test set leaks into the model.

# %%
from pathlib import Path

from sklearn.datasets import load_digits, load_wine

import tinygrad_ce as tg
from tinygrad_ce import nn, teach
from tinygrad_ce.nn import functional as F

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
# the same wherever it is in the image. So a *convolution* slides one small filter $K$ over the
# image, and uses the same weights at every position:
#
# $$A_{ij} = b + \sum_{u=0}^{2} \sum_{v=0}^{2} K_{uv} \, X_{i+u,\,j+v}.$$
#
# A weight that is used many times gets the sum of the gradients from all its uses. After the ReLU,
# *max pooling* keeps the largest value of each $2 \times 2$ block. We train on *mini-batches* of 32
# images, in a new random order for each pass through the data.
#
# ## Predict
#
# The first layer has 16 filters of size $3 \times 3$, and each has one bias. How many parameters is
# that? In how many positions does a filter fit? Why does the last layer have 144 inputs?

# %%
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


def accuracy(test_images):
    return (model(test_images).argmax(1) == labels[new]).float().mean().item()


print(f"Digits: {accuracy(images[new]):.1%} of {len(new)} right")
teach.show(tg.draw(loss), "10_cnn.svg")

# %% [markdown]
# The convolution has only $16 \cdot (9 + 1) = 160$ parameters. A filter fits in $6 \times 6$
# positions, and pooling leaves $3 \times 3$. So each image becomes $16 \cdot 3 \cdot 3 = 144$
# numbers. Find these shapes in the picture. Their first axis counts the images of the last batch.
#
# ## On to PyTorch
#
# When you need a GPU, move to PyTorch. The code that builds and trains this network stays the same,
# with `torch` in place of `tg`. The next cell saves the weights, and PyTorch can load them:
#
# ```python
# from safetensors.torch import load_file
#
# model.load_state_dict(load_file("out/10_cnn.safetensors"))
# ```

# %%
Path("out").mkdir(exist_ok=True)
tg.save(model.state_dict(), "out/10_cnn.safetensors")

# %% [markdown]
# ## Exercise 1
#
# An image of $28 \times 28$ pixels goes through the same convolution and pooling. How many inputs
# does the last layer need now?

# %% tags=["exercise"]
features = 16 * 13 * 13  # solution
# wrong: features = 16 * 14 * 14
# wrong: features = 13 * 13
verdict = teach.check_answer(
    features,
    lambda answer: answer == model[:4](tg.zeros(1, 1, 28, 28)).numel(),
    "Count the positions where a filter fits, halve each side, and remember all 16 filters.",
)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# A friend scans the test digits, and the model fails on them. In `scans`, paper is 255 and ink is
# 0. A trained model needs its inputs in the form that it was trained on. Convert the scans.

# %% tags=["exercise"]
scans = (255 - 255 * images[new]).round()
print(f"Scans: {accuracy(scans):.1%} right")
converted = 1 - scans / 255  # solution
# wrong: converted = scans / 255
# wrong: converted = 255 - scans
# wrong: converted = (scans - scans.mean(0)) / scans.std(0)
verdict = teach.check_answer(
    converted,
    lambda answer: tg.allclose(model(answer), model(images[new]), atol=0.1),
    "The model sees different images. In its training data, paper was 0 and ink was 1.",
)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# Go backward through a convolution. A $3 \times 3$ filter fits into this $4 \times 4$ image in four
# positions, and `upstream` holds the gradient of each result. Write the gradient of `kernel`. You
# can add up four weighted slices of `patch`, or look for a way to use `convolve` itself.


# %% tags=["exercise"]
def convolve(image, weights):
    return F.conv2d(image[None, None], weights[None, None])[0, 0]


tg.manual_seed(1)
patch, kernel, upstream = tg.randn(4, 4), tg.randn(3, 3, requires_grad=True), tg.randn(2, 2)
total = (convolve(patch, kernel) * upstream).sum()
d_kernel = convolve(patch, upstream)  # solution
# wrong: d_kernel = upstream[0, 0] * patch[:3, :3]
# wrong: d_kernel = convolve(patch, tg.ones(2, 2))
verdict = tg.check_gradient(total, kernel, d_kernel)
print(verdict)
