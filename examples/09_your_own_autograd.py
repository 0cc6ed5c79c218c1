# %% [markdown]
# # 9. Your own autograd
#
# You have called `backward()` many times. In this lesson you build it, in under 60 lines of plain
# Python. The design follows Andrej Karpathy's micrograd: every value is a single number, so there
# are no shapes to think about.
#
# ## The forward pass keeps a record
#
# Suppose that an op computes $u$ from $v$. The **local derivative** $\partial u/\partial v$ depends
# only on that op and its inputs, so we can work it out at once. For $u = ab$, the local derivative
# is $b$ for the input $a$, and $a$ for the input $b$. Each result stores a list of pairs: an input,
# and the local derivative for that input. These lists are the whole computation graph.
#
# ## The backward pass reads the record
#
# A value $v$ affects the loss $L$ only through the values $u$ that use it. The chain rule says
#
# $$\frac{\partial L}{\partial v} = \sum_{u \text{ uses } v}
# \frac{\partial L}{\partial u}\,\frac{\partial u}{\partial v}.$$
#
# This formula gives us three rules. Start from $\partial L/\partial L = 1$. Add each new term to
# the gradient, and never overwrite it. Finally, let a value pass its gradient on only after all of
# its users have added their terms. A **topological order** lists every value after its inputs, so
# walking through it in reverse obeys the last rule. Find all three rules in the code.

# %%
import math
from functools import partial

import tinygrad_ce as tg
from tinygrad_ce import teach
from tinygrad_ce.nn import functional as F


class Value:
    def __init__(self, data, inputs=()):
        self.data = data
        self.inputs = inputs  # pairs of (input, local derivative)
        self.grad = 0.0

    def __add__(self, other):
        other = as_value(other)
        return Value(self.data + other.data, [(self, 1.0), (other, 1.0)])

    def __mul__(self, other):
        other = as_value(other)
        return Value(self.data * other.data, [(self, other.data), (other, self.data)])

    def __pow__(self, n):
        return Value(self.data**n, [(self, n * self.data ** (n - 1))])

    def __sub__(self, other):
        return self + other * -1

    def exp(self):
        return Value(math.exp(self.data), [(self, math.exp(self.data))])

    def log(self):
        return Value(math.log(self.data), [(self, 1 / self.data)])

    def backward(self):
        self.grad = 1.0
        for node in reversed(topological_order(self)):
            for source, local in node.inputs:
                source.grad += node.grad * local


def as_value(x):
    return x if isinstance(x, Value) else Value(x)


def topological_order(result):
    order, seen = [], set()

    def visit(node):
        if node not in seen:
            seen.add(node)
            for source, _ in node.inputs:
                visit(source)
            order.append(node)

    visit(result)
    return order


# %% [markdown]
# ## Predict
#
# Let $h = ab$ and $L = h^2 + h$, with $a = 2$ and $b = 3$. Work out $\partial L/\partial a$ on
# paper. Which two wrong answers could you get if `backward` used `=` in place of `+=`?

# %%
a, b = Value(2.0), Value(3.0)
h = a * b
(h**2 + h).backward()
print("Your engine:", a.grad, b.grad)

a, b = tg.tensor(2.0, requires_grad=True), tg.tensor(3.0, requires_grad=True)
h = a * b
loss = h**2 + h
loss.backward()
teach.show(tg.draw(loss), "09_two_paths.svg")

# %% [markdown]
# Two solid arrows leave $h$. The square sends back $2h = 12$ and the sum sends back $1$, so
# $\partial L/\partial a = 13b = 39$. With `=`, only the last term to arrive would survive, and you
# would get 36 or 3.
#
# ## Check it, and train with it
#
# One example is weak evidence. The function below is the binary cross-entropy of a neuron on four
# points. It runs on either engine, so we can train with yours and compare the gradients with
# tinygrad_ce's at every step. They differ by rounding error at most.


# %%
def neuron_loss(w, b):
    total = 0
    for x, y in [(-2, 0), (-1, 0), (1, 1), (3, 1)]:
        z = w * x + b
        total = (z.exp() + 1).log() - z * y + total
    return total * 0.25


weights, largest_difference = [-1.0, 0.5], 0.0
for step in range(31):
    yours = [Value(number) for number in weights]
    ours = [tg.tensor(number, dtype=tg.float64, requires_grad=True) for number in weights]
    loss = neuron_loss(*yours)
    loss.backward()
    neuron_loss(*ours).backward()
    for value, tensor in zip(yours, ours, strict=True):
        largest_difference = max(largest_difference, abs(value.grad - tensor.grad.item()))
    weights = [value.data - 0.5 * value.grad for value in yours]
    if step % 10 == 0:
        print(f"step {step:2}: loss {loss.data:.3f}")
print(f"Largest difference between the gradients: {largest_difference:.0e}")

# %% [markdown]
# A real engine works on whole arrays, and sorts without recursion, because Python limits recursion
# to about 1,000 calls. The three rules stay the same.
#
# The exercises add ops to your engine. This function tests one with `tg.check_rule` from lesson 8.
# It gives your op a list of values, and uses your `backward` as the rule.


# %%
def check_op(yours, ours, numbers):
    def forward(x):
        out = ours(x)
        return out

    def backward(g, x):
        values = [Value(number) for number in x.tolist()]
        result = yours(values)
        if any(local is ... for _, local in result.inputs):
            return ...
        (result * g.item()).backward()
        return tg.tensor([value.grad for value in values])

    return tg.check_rule(forward, backward, tg.tensor(numbers))


# %% [markdown]
# ## Exercise 1
#
# Add $\tanh$ to your engine. Give its local derivative in terms of `out`, which is $\tanh x$.


# %% tags=["exercise"]
def tanh(x):
    out = math.tanh(x.data)
    local = 1 - out**2  # solution
    # wrong: local = 1 - x.data**2
    # wrong: local = out * (1 - out)
    # wrong: local = out**2 - 1
    # wrong: local = 1 - math.tanh(out) ** 2
    return Value(out, [(x, local)])


verdict = check_op(lambda values: tanh(values[0]), tg.tanh, [-0.7])
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# An op can have many inputs. Add softmax cross-entropy as one fused op, as in lesson 4. Write the
# local derivative for logit number `k`. The true class has the number `target`.


# %% tags=["exercise"]
def logit_derivative(p, k, target):
    return p[k] - (k == target)  # solution
    # wrong: return p[k]
    # wrong: return p[k] - 1
    # wrong: return (k == target) - p[k]
    # wrong: return p[k] - k % 2
    # wrong: return p[k] - (k == 0)


def cross_entropy(logits, target):
    largest = max(z.data for z in logits)
    exponentials = [math.exp(z.data - largest) for z in logits]
    p = [e / sum(exponentials) for e in exponentials]
    inputs = [(z, logit_derivative(p, k, target)) for k, z in enumerate(logits)]
    return Value(largest + math.log(sum(exponentials)) - logits[target].data, inputs)


for target in range(4):
    verdict = check_op(
        partial(cross_entropy, target=target),
        partial(F.cross_entropy, target=tg.tensor(target)),
        [2.0, 1.0, 0.1, -0.5],
    )
    if not verdict:
        print(f"With target = {target}:")
        break
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# Now write a backward pass of your own, in which each value asks its users for their gradients.
# `users[node]` lists pairs of a user and its local derivative with respect to `node`.
# `gradient(user)` returns the gradient of that user. Turn the chain rule above into one line.
# Then explain why this would be very slow on a deep graph without the dictionary `known`.


# %% tags=["exercise"]
def gradient_from_users(node, users, gradient):
    return sum(gradient(user) * local for user, local in users[node])  # solution
    # wrong: return sum(local for user, local in users[node])
    # wrong: return gradient(users[node][0][0]) * users[node][0][1]
    # wrong: return sum(gradient(user) for user, local in users[node])
    # wrong: return sum(user.grad * local for user, local in users[node])


def my_gradients(result, wanted):
    users = {node: [] for node in topological_order(result)}
    for node in users:
        for source, local in node.inputs:
            users[source].append((node, local))
    known = {result: 1.0}

    def gradient(node):
        if node not in known:
            known[node] = gradient_from_users(node, users, gradient)
        return known[node]

    return [gradient(node) for node in wanted]


def graph(w):
    h = w * 3
    square = h**2
    total = square + h
    return total.log(), [total, square, h, w]


answers = my_gradients(*graph(Value(0.7)))
result, tensors = graph(tg.tensor(0.7, requires_grad=True))
verdict = tg.check_backward(result, dict(zip(tensors, answers, strict=True)))
print(verdict)
