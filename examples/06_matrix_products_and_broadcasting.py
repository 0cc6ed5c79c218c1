# %% [markdown]
# # 6. Matrix products and broadcasting
#
# A network has too many weights to follow one at a time, so one op works on a whole array. In this
# lesson you derive the gradient rules of a **linear layer**, $Z = XW + b$, which is many neurons on
# many examples at once. We write $dW$ for $\partial L/\partial W$, as people do in code. A gradient
# always has the shape of its tensor, because it holds one derivative for each entry.
#
# ## A matrix product
#
# Let $X$ have shape $(N, D)$, with one row for each example, and let $W$ have shape $(D, M)$. One
# entry of $Y = XW$ is
#
# $$Y_{ij} = \sum_k X_{ik} W_{kj}.$$
#
# The weight $W_{kj}$ is used once for each example $i$, where it is multiplied by $X_{ik}$. A value
# that is used several times gets the sum of the gradients from all its uses. In the same way, the
# input $X_{ik}$ is used once for each output $j$. So
#
# $$dW_{kj} = \sum_i X_{ik}\, dY_{ij}, \qquad dX_{ik} = \sum_j dY_{ij}\, W_{kj}.$$
#
# Both sums are matrix products themselves:
#
# $$dW = X^\top dY, \qquad dX = dY\, W^\top.$$
#
# You can recover these rules from the shapes. When $N$, $D$ and $M$ all differ, there is only one
# way to multiply $X$ and $dY$ that gives the shape $(D, M)$. Square matrices hide a missing
# transpose, so test your code with sizes that differ. In Python, `A @ B` is a matrix product, and
# `A.T` is the transpose $A^\top$.
#
# ## Predict
#
# In the next cell, the loss is the sum of all entries of $Z$, so $dZ$ is a $4 \times 3$ matrix of
# ones. The bias $b$ has only three entries. What is $db$? What is the first row of $dW$? Write both
# down, and then find them in the picture.

# %%
import tinygrad_ce as tg
from tinygrad_ce import teach
from tinygrad_ce.nn import functional as F

X = tg.tensor([[1.0, 2.0], [0.0, 1.0], [-1.0, 1.0], [2.0, 0.0]], requires_grad=True)
W = tg.tensor([[1.0, 0.0, -1.0], [0.0, 2.0, 1.0]], requires_grad=True)
b = tg.tensor([1.0, -1.0, 0.0], requires_grad=True)
Y = X @ W
Z = Y + b
loss = Z.sum()
loss.backward()
teach.show(tg.draw(loss), "06_linear_layer.svg")

# %% [markdown]
# ## Broadcasting
#
# To add $b$ to $Y$, **broadcasting** acts as if $b$ were copied into all four rows. Each entry of
# $b$ is used four times, so $db = (4, 4, 4)$. The first row of $dW$ is $(2, 2, 2)$, since the
# first column of $X$ adds up to 2. In general,
#
# $$Z_{ij} = Y_{ij} + b_j \quad\Longrightarrow\quad db_j = \sum_i dZ_{ij}.$$
#
# **A copy in the forward pass becomes a sum in the backward pass.** The opposite also holds: the
# `sum` in our loss copied its gradient, 1, to every entry of $Z$. A mean does the same, and then
# divides by the number of entries.
#
# To find the axes to sum over, line up the two shapes from the right. Sum over each axis that the
# input lacks. Also sum over each axis where the input has size 1, and keep that axis.
#
# | Input | Result | The input's gradient, from the result's gradient `g` |
# | --- | --- | --- |
# | `(3,)` | `(4, 3)` | `g.sum(0)` |
# | `(1, 3)` | `(4, 3)` | `g.sum(0, keepdim=True)` |
# | `(4, 1)` | `(4, 3)` | `g.sum(1, keepdim=True)` |
# | `()` | `(4, 3)` | `g.sum()` |
#
# ## A whole backward pass
#
# Go through the forward lines in reverse, and write one line for each input. `tg.check_backward`
# marks all the lines at once. The pass below has a common mistake. Find it before you run the cell,
# and then fix it.

# %%
Y = X @ W
Z = Y + b
loss = (Z**2).sum()

dZ = 2 * Z
dY = dZ
db = dZ.mean(0)
dW = X.T @ dY
dX = dY @ W.T
print(tg.check_backward(loss, {Z: dZ, Y: dY, b: db, W: dW, X: dX}))

# %% [markdown]
# The line for `db` needs a sum. If a loss is a mean over the batch, the factor $1/N$ enters once,
# at the loss, and the upstream gradient carries it from there.
#
# ## Exercise 1
#
# Write the backward pass of a linear layer as a rule, where `g` is the upstream gradient. This
# layer stores its weight with one row for each output, as libraries do. Mind the transpose.


# %% tags=["exercise"]
def linear(x, weight, bias):
    return x @ weight.T + bias


def linear_backward(g, x, weight, bias):
    dx = g @ weight  # solution
    dweight = g.T @ x  # solution
    # wrong: dweight = x.T @ g
    dbias = g.sum(0)  # solution
    # wrong: dbias = g.mean(0)
    # wrong: dbias = g.sum(1)
    return dx, dweight, dbias


tg.manual_seed(1)
verdict = tg.check_rule(linear, linear_backward, tg.randn(5, 4), tg.randn(3, 4), tg.randn(3))
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# Here a column of shape `(4, 1)` is divided by a row of shape `(4,)`, so both inputs are broadcast.
# Multiply `g` by the local derivative first, and sum afterwards.


# %% tags=["exercise"]
def ratios(column, row):
    return column / row


def ratios_backward(g, column, row):
    dcolumn = (g / row).sum(1, keepdim=True)  # solution
    # wrong: dcolumn = (g / row).sum(0).reshape(4, 1)
    # wrong: dcolumn = (g / row).sum(1)
    drow = (-g * column / row**2).sum(0)  # solution
    # wrong: drow = (g * column / row**2).sum(0)
    # wrong: drow = (-column / row**2).sum(0)
    return dcolumn, drow


tg.manual_seed(2)
pair = tg.randn(4, 1), tg.rand(4) + 1
verdict = tg.check_rule(ratios, ratios_backward, *pair)
if verdict:
    verdict = teach.check_answer(
        tuple(tuple(gradient.shape) for gradient in ratios_backward(tg.ones(4, 4), *pair)),
        lambda shapes: shapes == ((4, 1), (4,)),
        lambda shapes: (
            f"The numbers are right, but the shapes are {shapes[0]} and {shapes[1]}. Each gradient "
            "needs its input's shape. Use keepdim=True only for an axis that the input has."
        ),
    )
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# Write the backward pass of two linear layers with a $\tanh$ between them. Recall that the mean
# cross-entropy sends $(p - y)/N$ to the logits, and that $\tanh' = 1 - \tanh^2$.

# %% tags=["exercise"]
tg.manual_seed(3)
inputs, targets = tg.randn(6, 4), tg.tensor([0, 2, 1, 1, 0, 2])
W1, b1 = tg.randn(4, 5, requires_grad=True), tg.randn(5, requires_grad=True)
W2 = tg.randn(5, 3, requires_grad=True)
before = inputs @ W1 + b1
hidden = tg.tanh(before)
logits = hidden @ W2
network_loss = F.cross_entropy(logits, targets)
p, y = F.softmax(logits, dim=1), F.one_hot(targets, 3)

dlogits = (p - y) / 6  # solution
# wrong: dlogits = p - y
dW2 = hidden.T @ dlogits  # solution
dhidden = dlogits @ W2.T  # solution
dbefore = dhidden * (1 - hidden**2)  # solution
# wrong: dbefore = dhidden
# wrong: dbefore = dhidden * (1 - before**2)
dW1 = inputs.T @ dbefore  # solution
db1 = dbefore.sum(0)  # solution
# wrong: db1 = dbefore.mean(0)
answers = {logits: dlogits, W2: dW2, hidden: dhidden, before: dbefore, W1: dW1, b1: db1}
verdict = tg.check_backward(network_loss, answers)
print(verdict)
