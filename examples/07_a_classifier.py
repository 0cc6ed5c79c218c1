# %% [markdown]
# # 7. A classifier
#
# You know the gradient that cross-entropy sends to the logits. In this lesson you put a network
# under those logits, and train it. The data is a spiral with three arms. Each point has two
# coordinates, and its class is the arm that it lies on. No straight line separates the arms.
#
# The $N$ points are the rows of a matrix $X$. A network with one hidden layer computes
#
# $$H = \tanh(X W_1 + b_1), \qquad Z = H W_2 + b_2.$$
#
# Each row of $H$ holds 32 features of one point, which the network learns for itself. Each row of
# $Z$ holds three logits, one for each class. The prediction is the class with the largest logit.
#
# ## Predict
#
# The weights $W_2$ start near zero, so all the logits start near zero too. What probability does
# each class get? What is the first loss, $-\log p$? Write down a number before you run the cell.

# %%
import tinygrad_ce as tg
from tinygrad_ce import nn, teach
from tinygrad_ce.nn import functional as F
from tinygrad_ce.teach.toys import toy

x, y = toy("spiral")


def first_weights():
    tg.manual_seed(0)
    weights = tg.randn(2, 32), tg.zeros(32), tg.randn(32, 3) * 0.001, tg.zeros(3)
    return [w.requires_grad_() for w in weights]


def by_hand(x, weights):
    w1, b1, w2, b2 = weights
    return tg.tanh(x @ w1 + b1) @ w2 + b2


print(f"First loss: {F.cross_entropy(by_hand(x, first_weights()), y):.2f}")

# %% [markdown]
# Each class gets $p \approx 1/3$, so the loss is $\log 3 \approx 1.10$. Make this check on every
# new classifier. A much larger first loss means that the model starts out confidently wrong.
#
# ## Gradient descent by hand
#
# The gradient points in the direction in which the loss grows fastest. So we move each weight a
# little in the opposite direction. The learning rate $\eta$ sets the size of the move:
#
# $$w \leftarrow w - \eta \, \frac{\partial L}{\partial w}.$$
#
# Two details matter. The update is not part of the model, so it goes inside `no_grad`. And
# `backward()` *adds* to `.grad`, so we clear each gradient after we have used it.

# %%
weights = first_weights()
for _ in range(600):
    loss = F.cross_entropy(by_hand(x, weights), y)
    loss.backward()
    with tg.no_grad():
        for w in weights:
            w -= 0.5 * w.grad
            w.grad = None
print(f"Loss after training: {loss:.3f}")

# %% [markdown]
# ## The same loop with modules
#
# A **module** keeps the weights for you: `nn.Linear` is one linear layer, and `nn.Sequential` runs
# modules in a row. An **optimizer** does the update. The loop still has the same four parts:
# clear, forward, backward and update. Adam is an optimizer that adapts the size of the move for
# each weight.
#
# The function between the layers is called the **activation**. We train one network with a
# **ReLU**, $\max(0, u)$, in place of tanh, and one with no activation.


# %%
def train(activation):
    tg.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 32), activation, nn.Linear(32, 3))
    optimizer = tg.optim.Adam(model.parameters(), lr=0.03)
    for _ in range(150):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
    return model


def accuracy(network):
    return (network(x).argmax(1) == y).float().mean().item()


networks = {
    "tanh": lambda x: by_hand(x, weights),
    "ReLU": train(nn.ReLU()),
    "no activation": train(nn.Identity()),
}
left, middle, right = (
    teach.plot(points=(x, y), model=network, title=f"{name}: {accuracy(network):.0%} right")
    for name, network in networks.items()
)
teach.show(left + middle + right, "07_boundaries.svg")

# %% [markdown]
# The shading shows the class that each network predicts, and the border between two classes is the
# **decision boundary**. The first two networks get nearly every point right. The tanh network
# draws smooth curves, and the ReLU network joins straight pieces. The third network can draw only
# straight borders, because $(X W_1) W_2 = X (W_1 W_2)$: two linear layers in a row are one linear
# layer.
#
# These scores are for the training points. Lesson 14 tests a model on data that it has not seen.
#
# ## Exercise 1
#
# The exercises go backward through a small copy of the network. The gradient of the logits is
# $E = (P - Y)/N$, which the code calls `error`. The bias is added to every row of the logits, so
# every row sends it a gradient. Write the gradient of `bias` from `error`.

# %% tags=["exercise"]
tg.manual_seed(1)
labels = tg.tensor([0, 1, 2, 0, 0])
bias = tg.randn(3, requires_grad=True)
logits = tg.randn(5, 3) + bias
error = (logits.softmax(1) - F.one_hot(labels)) / 5
d_bias = error.sum(0)  # solution
# wrong: d_bias = error.mean(0)
# wrong: d_bias = error
verdict = tg.check_gradient(F.cross_entropy(logits, labels), bias, d_bias)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# The weight in row $j$ and column $k$ joins feature $j$ to logit $k$. Its gradient is
# $\sum_n H_{nj} E_{nk}$. Write all these sums as one matrix product, with the shape of `top`, as in
# lesson 6.

# %% tags=["exercise"]
tg.manual_seed(2)
labels = tg.tensor([0, 1, 2, 0, 0])
hidden, top = tg.randn(5, 4), tg.randn(4, 3, requires_grad=True)
logits = hidden @ top
error = (logits.softmax(1) - F.one_hot(labels)) / 5
d_top = hidden.T @ error  # solution
# wrong: d_top = error.T @ hidden
# wrong: d_top = hidden.T @ error / 5
verdict = tg.check_gradient(F.cross_entropy(logits, labels), top, d_top)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# Now reach the first layer. Send `error` back through `top`, then through a ReLU, and then to
# `bottom`. The slope of a ReLU is 1 where its input is positive, and 0 elsewhere. A comparison such
# as `a > 0` gives such ones and zeros. You may add lines for the steps in between.

# %% tags=["exercise"]
tg.manual_seed(3)
points, labels = tg.randn(5, 2), tg.tensor([0, 1, 2, 0, 0])
bottom, top = tg.randn(2, 4, requires_grad=True), tg.randn(4, 3)
hidden = tg.relu(points @ bottom)
logits = hidden @ top
error = (logits.softmax(1) - F.one_hot(labels)) / 5
d_bottom = points.T @ ((error @ top.T) * (hidden > 0))  # solution
# wrong: d_bottom = points.T @ (error @ top.T)
# wrong: d_bottom = points.T @ ((error @ top.T) * (hidden >= 0))
# wrong: d_bottom = points.T @ ((error @ top.T) * hidden)
# wrong: d_bottom = points.T @ tg.relu(error @ top.T)
verdict = tg.check_gradient(F.cross_entropy(logits, labels), bottom, d_bottom)
print(verdict)
