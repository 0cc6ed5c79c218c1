# %% [markdown]
# # 8. Write your own op
#
# The engine knows no calculus. It walks backward through the graph, and asks each op one question:
# if this gradient arrives at your result, what do you send to your inputs? The op's answer is its
# *gradient rule*. In this lesson you write such rules, and learn how to test them.
#
# Suppose that an op computes $u = f(x)$ for each element, and that the *upstream gradient*
# $g = \partial L / \partial u$ arrives. By the chain rule, the op must send back
#
# $$\frac{\partial L}{\partial x} = g \, f'(x).$$
#
# Our example is softsign, an activation with a shape like that of tanh:
#
# $$f(x) = \frac{x}{1 + |x|}, \qquad f'(x) = \frac{1}{(1 + |x|)^2}.$$
#
# An op is a forward function in plain NumPy, with one rule for each input. A rule gets `g`, the
# op's result `out`, and the op's inputs. The built-in ops are written in the same way.

# %%
import numpy as np

import tinygrad_ce as tg
from tinygrad_ce import teach


@tg.op
def softsign(x):
    return x / (1 + np.abs(x))


@softsign.rule("x")
def softsign_grad(g, out, x):
    return g / (1 + np.abs(x)) ** 2


x = tg.tensor([-3.0, 0.0, 1.0], requires_grad=True)
u = softsign(x)
loss = (u * tg.tensor([16.0, 2.0, -4.0])).sum()
loss.backward()
teach.show(tg.draw(loss), "08_softsign.svg")

# %% [markdown]
# Follow the gradient in the picture. The upstream gradient at `u` is $(16, 2, -4)$. The slopes of
# softsign are $(1/16, 1, 1/4)$, so `x` gets $(1, 2, -1)$. Nobody typed the backward formula for the
# picture: it comes from running your rule on symbols.
#
# ## Testing a rule
#
# A wrong rule raises no error, and the model may even learn a little. So compare each new rule with
# the finite differences of lesson 1. A small step $h$ to each side is more exact than one step:
#
# $$f'(x) \approx \frac{f(x + h) - f(x - h)}{2h}.$$
#
# This is too slow for training, because it needs two forward passes for every input number. But it
# makes a good test, and `gradcheck` does it for you.

# %%
print("The rule is right:", tg.autograd.gradcheck(softsign, [x]))

# %% [markdown]
# ## Predict
#
# The rule below forgets `g`. We compare it with the true gradient of `softsign(x).sum()`. Will this
# test find the mistake? Think about the gradient that a sum sends to each of its terms.


# %%
def forgetful(g, x):
    return 1 / (1 + x.abs()) ** 2


(truth,) = tg.autograd.grad(softsign(x).sum(), x)
print("It passes the test with a sum:", tg.allclose(forgetful(tg.ones(3), x), truth))
print(tg.check_rule(softsign, forgetful, x))

# %% [markdown]
# A sum sends $g = 1$ to every term, and multiplying by 1 changes nothing. So the wrong rule passes.
# Inside a network $g$ can be anything, and the same rule would give wrong gradients to all the
# layers before it. `tg.check_rule(forward, backward, *inputs)` finds the mistake, because it tries
# your rule on fresh inputs and fresh upstream gradients.
#
# In the exercises, a rule is a function `backward(g, *inputs)` of tensors, like `forgetful`.
#
# ## Exercise 1
#
# Write the rule of the bump $f(x) = e^{-x^2}$. Remember the derivative of the exponent.


# %% tags=["exercise"]
def bump(a):
    return tg.exp(-(a**2))


def bump_backward(g, a):
    return g * -2 * a * bump(a)  # solution
    # wrong: return -2 * a * bump(a)
    # wrong: return g * -a * bump(a)


verdict = tg.check_rule(bump, bump_backward, tg.tensor([-1.5, 0.5, 1.0]))
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# An op with two inputs sends a gradient to each. Write the rule of the distance
# $r = \sqrt{a^2 + b^2}$. Return two gradients with a comma between them, first the one for `a`.


# %% tags=["exercise"]
def distance(a, b):
    return tg.sqrt(a**2 + b**2)


def distance_backward(g, a, b):
    return g * a / distance(a, b), g * b / distance(a, b)  # solution
    # wrong: return a / distance(a, b), b / distance(a, b)
    # wrong: return g * 2 * a, g * 2 * b


verdict = tg.check_rule(distance, distance_backward, tg.tensor([3.0, -1.0]), tg.tensor([4.0, 2.0]))
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# This op divides a vector by its sum: $u_i = a_i / S$, where $S = \sum_k a_k$. Now every input
# changes every output, so the rule must add up all the paths:
#
# $$\frac{\partial L}{\partial a_j} = \sum_i g_i \, \frac{\partial u_i}{\partial a_j}.$$
#
# Work on paper first. The input $a_j$ appears in one numerator, and in every denominator.


# %% tags=["exercise"]
def shares(a):
    return a / a.sum()


def shares_backward(g, a):
    return (g - (g * shares(a)).sum()) / a.sum()  # solution
    # wrong: return g / a.sum()
    # wrong: return g * (1 - shares(a)) / a.sum()


verdict = tg.check_rule(shares, shares_backward, tg.tensor([1.0, 2.0, 5.0]))
print(verdict)
