# %% [markdown]
# # 1. The chain rule
#
# A network learns by changing its weights so that one number, the loss $L$, becomes smaller. For
# each weight $w$ we need to know how $L$ responds to a small change in $w$. That is the derivative
# $\partial L/\partial w$, which we call the **gradient** of $w$. Backpropagation finds the
# gradients of all the weights in one pass, and the only mathematics it needs is the chain rule.
#
# Here is one neuron, with its squared output as the loss:
#
# $$z = wx + b, \qquad h = \operatorname{relu}(z) = \max(z, 0), \qquad L = h^2.$$
#
# Computing these values from left to right is the **forward pass**.
#
# ## Predict
#
# Let $w = 2$, $x = 3$ and $b = -1$, so that $L = 25$. We add 0.001 either to $w$ or to $b$. Which
# change moves the loss more, and how many times more? Write your answer down, and then run the
# cell.

# %%
import tinygrad_ce as tg
from tinygrad_ce import teach


def loss_at(w, b):
    return max(w * 3 + b, 0) ** 2


print(f"Adding 0.001 to w adds {loss_at(2 + 0.001, -1) - loss_at(2, -1):.3f} to the loss.")
print(f"Adding 0.001 to b adds {loss_at(2, -1 + 0.001) - loss_at(2, -1):.3f} to the loss.")

# %% [markdown]
# ## Finite differences
#
# The weight matters three times as much, because it is multiplied by $x = 3$. Divide each change
# by 0.001, and you have the gradients: 30 and 10. Such an estimate, from a small step $\epsilon$,
# is called a **finite difference**:
#
# $$\frac{\partial L}{\partial w} \approx \frac{L(w + \epsilon) - L(w)}{\epsilon}.$$
#
# It needs only the forward pass, so it is a good way to test a gradient. Some hints in this course
# compare your answer with finite differences. But the method needs another forward pass for every
# weight, which is too slow for a million weights.
#
# ## One op at a time
#
# The chain rule says that derivatives multiply along a path:
#
# $$\frac{\partial L}{\partial w}
# = \frac{\partial L}{\partial h} \cdot \frac{\partial h}{\partial z} \cdot
# \frac{\partial z}{\partial w} = 2h \cdot 1 \cdot x = 10 \cdot 1 \cdot 3 = 30.$$
#
# The middle factor is the slope of ReLU, which is 1 for a positive input and 0 for a negative one.
# The path to $b$ has the same first two factors, so we compute them only once. This is why
# `backward()` starts at the loss, with $\partial L/\partial L = 1$, and works towards the inputs.
#
# Every op does the same job in this **backward pass**. It receives the gradient of its output,
# called the **upstream gradient** $g$. It multiplies $g$ by its own **local derivative**, and sends
# the result to its input.
#
# In code, each value is a **tensor**: a number, or an array of numbers, that records the operation,
# or **op**, that made it. Together these records form a graph. `requires_grad=True` asks for a
# tensor's gradient, and `backward()` puts it in `.grad`.
#
# In the picture, follow the gradient from the loss back to $w$. A tensor with no name, such as
# $wx$, is shown by its source, as `(w * x)`. `[z > 0]` means 1 if $z > 0$, and 0 otherwise.
#
# Under the picture, step through both passes yourself. Before each backward step, say which number
# comes next. Notice that an addition passes $g$ on unchanged, and that a product multiplies $g$ by
# its *other* input.

# %%
w = tg.tensor(2.0, requires_grad=True)
b = tg.tensor(-1.0, requires_grad=True)
x = tg.tensor(3.0)
z = w * x + b
h = tg.relu(z)
loss = h**2
loss.backward()
teach.show(tg.draw(loss), "01_neuron.svg")
teach.show(tg.explain(loss), "01_neuron.html")

# %% [markdown]
# ## Two paths add up
#
# A tensor that is used twice affects the loss along two paths, so its two gradients are added.
# For $L = u^2 + 5u$ at $u = 6$, the square sends back $2u = 12$ and the product sends back 5:
#
# $$\frac{\partial L}{\partial u} = 12 + 5 = 17.$$
#
# These two rules are all of backpropagation: multiply along a path, and add across paths.

# %%
u = tg.tensor(6.0, requires_grad=True)
total = u**2 + 5 * u
total.backward()
teach.show(tg.draw(total), "01_two_paths.svg")

# %% [markdown]
# ## Exercise 1
#
# Let $L = ac + a^2$. Find $\partial L/\partial a$. You can answer with a number, or with a formula
# in `a` and `c`. If your answer is wrong, read the hint and run the cell again.

# %% tags=["exercise"]
a = tg.tensor(3.0, requires_grad=True)
c = tg.tensor(5.0)
loss1 = a * c + a**2
da = c + 2 * a  # solution
# wrong: da = c
# wrong: da = c + a
verdict = tg.check_gradient(loss1, a, da)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# A neuron should output 2, so its loss is $L = (t - 2)^2$, where $t = \tanh(3v)$. Find
# $\partial L/\partial v$. The path has several factors, and the derivative of $\tanh s$ is
# $1 - \tanh^2 s$. Answer with a formula, or work with three decimals.

# %% tags=["exercise"]
v = tg.tensor(0.25, requires_grad=True)
t = tg.tanh(3 * v)
loss2 = (t - 2) ** 2
dv = 2 * (t - 2) * (1 - t**2) * 3  # solution
# wrong: dv = 2 * (t - 2) * 3
# wrong: dv = 2 * (t - 2) * (1 - t**2)
verdict = tg.check_gradient(loss2, v, dv)
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# Write a whole backward pass, where `dr` means $\partial L/\partial r$. Draw the graph on paper
# first, and count how often each tensor is used. Each line can use the lines above it.

# %% tags=["exercise"]
k = tg.tensor(0.4, requires_grad=True)
m = 3 * k
r = tg.tanh(m) + k
loss3 = r**2 * m
dr = 2 * r * m  # solution
# wrong: dr = 2 * r
dm = dr * (1 - tg.tanh(m) ** 2) + r**2  # solution
# wrong: dm = dr * (1 - tg.tanh(m) ** 2)
dk = 3 * dm + dr  # solution
# wrong: dk = 3 * dm
verdict = tg.check_backward(loss3, {r: dr, m: dm, k: dk})
print(verdict)
