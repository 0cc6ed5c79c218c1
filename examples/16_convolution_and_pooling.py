# %% [markdown]
# # 16. Convolution and pooling
#
# An edge looks the same in every part of an image, so one small set of weights can look for it
# everywhere. A **convolution** slides these weights, the **kernel**, along its input. At each
# place it multiplies them with the **window** of inputs below, and adds up the products. In one
# dimension,
#
# $$y_i = \sum_a w_a \, x_{i+a}.$$
#
# Mathematicians call this sum a **correlation**, and say "convolution" only if the kernel is
# reversed first. Deep learning libraries do not reverse it. The difference matters in this lesson,
# because the backward pass needs both.
#
# A kernel of 3 weights fits into 5 inputs at 3 places. The cell below writes out these three
# windows, so it needs no op that is new to you.
#
# ## Predict
#
# Let $x = (1, 2, 0, -1, 3)$ and $w = (1, 2, 4)$, and let the loss be $L = y_0 + 10 y_1 + 100 y_2$.
# How many of the outputs use $w_0$? How many use $x_0$, and how many use $x_2$? Work out the
# gradient of $x_2$, and then run the cell.

# %%
import tinygrad_ce as tg
from tinygrad_ce import teach
from tinygrad_ce.nn import functional as F

x = tg.tensor([1.0, 2.0, 0.0, -1.0, 3.0], requires_grad=True)
w = tg.tensor([1.0, 2.0, 4.0], requires_grad=True)
y0 = x[0:3] @ w
y1 = x[1:4] @ w
y2 = x[2:5] @ w
loss = y0 + 10 * y1 + 100 * y2
loss.backward()
teach.show(tg.draw(loss), "16_three_windows.svg")
print("dw:", w.grad.tolist())
print("dx:", x.grad.tolist())

# %% [markdown]
# ## Shared weights add
#
# Write $g_i$ for the upstream gradient $\partial L/\partial y_i$, which is $(1, 10, 100)$ here.
# In the picture, each window gets the kernel times its own $g_i$, and three arrows go back to
# `w`. Every output uses every weight, so a weight gets one term from each window:
#
# $$dw_a = \sum_i g_i \, x_{i+a}.$$
#
# Compare this with the forward formula. It is the same sum, with $g$ in the place of $w$. **The
# kernel's gradient is the correlation of the input with $g$.**
#
# The input $x_j$ meets the weight $w_a$ in the window that starts at $i = j - a$. So
#
# $$dx_j = \sum_a w_a \, g_{j-a},$$
#
# where $g$ counts as 0 outside its range. Only one window holds $x_0$, but all three hold $x_2$.
# Its gradient is $4 \cdot 1 + 2 \cdot 10 + 1 \cdot 100 = 124$. Look at the order of the weights in
# that sum: it is $(4, 2, 1)$. As the window moves right, $x_2$ moves left inside it.
#
# To compute this for a kernel of $k$ weights, **pad** $g$ with $k - 1$ zeros at each end, and
# correlate it with the reversed kernel. This is called a **full convolution**. **The input's
# gradient is the full convolution of $g$ with the kernel.**


# %%
def slide(inputs, weights):
    """The correlation of two vectors."""
    k = len(weights)
    return tg.stack([inputs[i : i + k] @ weights for i in range(len(inputs) - k + 1)])


upstream = tg.tensor([1.0, 10.0, 100.0])
padded = F.pad(upstream, (2, 2))
print("g with padding:  ", padded.tolist())
print("dw:              ", slide(x, upstream).tolist())
print("dx:              ", slide(padded, w.flip(0)).tolist())
print("Without the flip:", slide(padded, w).tolist())

# %% [markdown]
# Without the flip, the result has the right shape and the wrong numbers. A symmetric kernel such as
# $(1, 2, 1)$ would hide this mistake, so never test with one.
#
# ## Images
#
# In two dimensions, each index becomes a pair, and nothing else changes:
#
# $$y_{ij} = \sum_{a,b} w_{ab}\, x_{i+a,\,j+b}, \qquad
# dw_{ab} = \sum_{i,j} g_{ij}\, x_{i+a,\,j+b}, \qquad
# dx_{ij} = \sum_{a,b} w_{ab}\, g_{i-a,\,j-b}.$$
#
# `F.conv2d` computes the first sum. It expects two more axes, for the batch and the channels, which
# `correlate` below adds and removes. Exercise 3 explains them.
#
# Let us train with the second sum alone, and no `backward()`. A hidden kernel finds vertical edges.
# We see only one random image, and what that kernel makes of it. The loss is the mean squared
# error, so $g = 2(y - \text{target})/n$ for $n$ outputs.


# %%
def correlate(image, kernel):
    return F.conv2d(image[None, None], kernel[None, None])[0, 0]


def learn_kernel(hidden):
    tg.manual_seed(0)
    image, kernel = tg.randn(16, 16), tg.zeros(3, 3)
    target, losses = correlate(image, hidden), []
    for _ in range(40):
        error = correlate(image, kernel) - target
        losses.append((error**2).mean().item())
        g = 2 * error / error.numel()
        kernel = kernel - 0.1 * correlate(image, g)
    return kernel, losses


edges = tg.tensor([[1, 0, -1], [2, 0, -2], [1, 0, -1]], dtype=tg.float32)
learnt, losses = learn_kernel(edges)
for row in learnt.tolist():
    print(*(f"{number:z5.1f}" for number in row))
teach.show(teach.plot({"loss": losses}, xlabel="step", ylabel="loss", log="y"), "16_learning.svg")

# %% [markdown]
# One image is enough to find the hidden kernel, because its 196 windows are 196 examples for the
# same 9 weights. A linear layer from 256 inputs to 196 outputs would have 50,176 weights.
#
# ## Pooling
#
# **Pooling** makes an image smaller. It replaces each window by one number, and has no weights.
# Usually the window moves by its own width, so windows do not overlap. The distance that it moves
# is the **stride**.
#
# - **Average pooling** takes the mean of the $n$ inputs in a window. Each of them gets $g/n$.
# - **Max pooling** takes the largest. A small change in any other input changes nothing, so the
#   largest input gets all of $g$, and the others get 0. In a tie, the first one gets it.
#
# Both pictures pool the same image in four windows of $2 \times 2$, and the upstream gradients are
# 4, 8, 12 and 16. In each picture, find where the 16 goes. The pictures count the pixels as
# parameters only because we ask for their gradient.


# %%
def pooled_loss(pool):
    rows = [[1.0, 5.0, 2.0, 0.0], [3.0, 2.0, 1.0, 7.0], [6.0, 0.0, 4.0, 3.0], [2.0, 1.0, 0.0, 2.0]]
    image = tg.tensor([rows], requires_grad=True)  # one channel
    pooled = pool(image, 2)
    g = tg.tensor([[4.0, 8.0], [12.0, 16.0]])
    total = (pooled * g).sum()
    total.backward()
    return total


teach.show(tg.draw(pooled_loss(F.max_pool2d)), "16_max_pooling.svg")
teach.show(tg.draw(pooled_loss(F.avg_pool2d)), "16_average_pooling.svg")

# %% [markdown]
# Both kinds pass on the same total, 40. Max pooling must remember where each maximum was, while
# average pooling needs only the shape. If windows overlap, an input can be in several of them, and
# its gradients add up as usual.
#
# ## Exercise 1
#
# Each of these two poolings has windows of 3 and a stride of 2. So the windows are $(1, 3, 8)$,
# $(8, 2, 4)$ and $(4, 7, 5)$, and they overlap. Their upstream gradients are 3, 6 and 12. Find the
# gradient of each input on paper, and write it as a list of seven numbers.

# %% tags=["exercise"]
to_max = tg.tensor([1.0, 3.0, 8.0, 2.0, 4.0, 7.0, 5.0], requires_grad=True)
to_average = tg.tensor([1.0, 3.0, 8.0, 2.0, 4.0, 7.0, 5.0], requires_grad=True)
windows = tg.tensor([[0, 1, 2], [2, 3, 4], [4, 5, 6]])
maxima = to_max[windows].amax(1)
averages = to_average[windows].mean(1)
loss1 = (maxima + averages) @ tg.tensor([3.0, 6.0, 12.0])

dto_max = [0, 0, 9, 0, 0, 12, 0]  # solution
# wrong: dto_max = [0, 0, 6, 0, 0, 12, 0]
# wrong: dto_max = [0, 0, 2, 0, 0, 1, 0]
# wrong: dto_max = [0, 0, 72, 0, 0, 84, 0]
dto_average = [1, 1, 3, 2, 6, 4, 4]  # solution
# wrong: dto_average = [3, 3, 9, 6, 18, 12, 12]
# wrong: dto_average = [1, 1, 2, 2, 4, 4, 4]
verdict = tg.check_backward(loss1, {to_max: dto_max, to_average: dto_average})
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Write the backward rule of `correlate`, using `correlate` itself. The kernel has 2 rows and 3
# columns. `F.pad(g, (left, right, top, bottom))` adds zeros at the four sides, and
# `kernel.flip((0, 1))` reverses the order of both the rows and the columns.


# %% tags=["exercise"]
def correlate_backward(g, image, kernel):
    dkernel = correlate(image, g)  # solution
    # wrong: dkernel = correlate(image, g) / g.numel()
    # wrong: dkernel = correlate(image, tg.ones_like(g))
    # wrong: dkernel = correlate(image, g.flip((0, 1)))
    dimage = correlate(F.pad(g, (2, 2, 1, 1)), kernel.flip((0, 1)))  # solution
    # wrong: dimage = correlate(F.pad(g, (2, 2, 1, 1)), kernel)
    # wrong: dimage = correlate(F.pad(g, (2, 2, 1, 1)), kernel.flip(1))
    # wrong: dimage = correlate(F.pad(g, (1, 1, 2, 2)), kernel.flip((0, 1)))
    # wrong: dimage = correlate(g, kernel.flip((0, 1)))
    return dimage, dkernel


def with_one_more_flip(g, image, kernel):
    return correlate_backward(g, image, kernel.flip((0, 1)))


tg.manual_seed(0)
pair = tg.randn(5, 8), tg.randn(2, 3)
verdict = tg.check_rule(correlate, correlate_backward, *pair)
print(verdict)
if tg.check_rule(correlate, with_one_more_flip, *pair):
    print("Only the flip is missing. As the window moves right, an input moves left inside it.")

# %% [markdown]
# ## Exercise 3
#
# A real layer works on a batch of $N$ images. Each has $C$ **channels**, such as red, green and
# blue, so `images` has the shape $(N, C, H, W)$. The layer makes $M$ new channels. It has one
# kernel for each pair of a new and an old channel, so `weight` has the shape $(M, C, 3, 3)$. With
# $\star$ for `correlate`,
#
# $$y_{nm} = b_m + \sum_c x_{nc} \star w_{mc}.$$
#
# This is the linear layer of lesson 6, with a correlation in place of each product. Write its
# backward rule with `F.conv2d(a, b)`, which sums over axis 1 of `a` and of `b`. Its result has
# axis 0 of `a` first, and axis 0 of `b` second. For each gradient, ask which index the sum runs
# over, and move that axis into place with `.transpose(0, 1)`.


# %% tags=["exercise"]
def layer(images, weight, bias):
    return F.conv2d(images, weight, bias)


def layer_backward(g, images, weight, bias):
    dbias = g.sum((0, 2, 3))  # solution
    # wrong: dbias = g.sum((2, 3))
    # wrong: dbias = g.mean(0).sum((1, 2))
    dweight = F.conv2d(images.transpose(0, 1), g.transpose(0, 1)).transpose(0, 1)  # solution
    # wrong: dweight = F.conv2d(images.transpose(0, 1), g.transpose(0, 1))
    # wrong: dweight = F.conv2d(images.transpose(0, 1), g.transpose(0, 1)).reshape(weight.shape)
    dimages = F.conv2d(F.pad(g, (2, 2, 2, 2)), weight.transpose(0, 1).flip((2, 3)))  # solution
    # wrong: dimages = F.conv2d(F.pad(g, (2, 2, 2, 2)), weight.transpose(0, 1))
    # wrong: dimages = F.conv2d(F.pad(g, (2, 2, 2, 2)), weight.transpose(0, 1).flip((0, 1)))
    # wrong: dimages = F.conv2d(F.pad(g, (2, 2, 2, 2)), weight.transpose(0, 1).flip(3))
    # wrong: dimages = F.conv2d(F.pad(g, (2, 2, 2, 2)), weight.flip((2, 3)))
    # wrong: dimages = F.conv2d(F.pad(g, (1, 1, 1, 1)), weight.transpose(0, 1).flip((2, 3)))
    return dimages, dweight, dbias


def is_right_after_flip(axes):
    def backward(g, images, weight, bias):
        return layer_backward(g, images, weight.flip(axes), bias)

    return tg.check_rule(layer, backward, *examples)


tg.manual_seed(0)
examples = tg.randn(5, 2, 6, 7), tg.randn(4, 2, 3, 3), tg.randn(4)
verdict = tg.check_rule(layer, layer_backward, *examples)
print(verdict)
if verdict.mistake == "unknown":
    if is_right_after_flip((2, 3)):
        print("Only the flip is missing. Flip each kernel, as in exercise 2.")
    elif any(map(is_right_after_flip, [(2,), (3,), (0, 1, 2, 3)])):
        print("Only the axes of the flip are wrong. Flip the rows and the columns, and no channel.")
