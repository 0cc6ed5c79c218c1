# %% [markdown]
# # 17. Embeddings
#
# A network computes with numbers, but text is made of words. We can number the words, but word 7
# is not larger than word 3 in any useful sense. An **embedding** gives each word a vector that the
# network learns. The vectors are the rows of a table $C$ of shape $(V, D)$, for $V$ words and $D$
# numbers for each word. The forward pass just looks up rows: `E = C[ids]`.
#
# ## A lookup is a matrix product
#
# An index is a whole number, so it has no gradient. The table does have one. Let $H$ be the matrix
# whose row $i$ is the one-hot vector of `ids[i]`. Multiplying by a one-hot row selects one row of
# the table, so the rule of lesson 6 applies:
#
# $$E = HC \quad\Longrightarrow\quad dC = H^\top dE.$$
#
# Here $dC$ stands for $\partial L/\partial C$. An embedding is therefore a linear layer on one-hot
# inputs. The lookup gives the same result, and skips all the multiplications by zero.
#
# ## Predict
#
# The table below has four rows. We look up rows 2, 0, 2 and 2, and add up all the numbers. What is
# the gradient of each row of the table?

# %%
import tinygrad_ce as tg
from tinygrad_ce import nn, teach
from tinygrad_ce.nn import functional as F

C = tg.tensor([[0.1, 0.2], [0.3, 0.4], [0.5, 0.6], [0.7, 0.8]], requires_grad=True)
ids = tg.tensor([2, 0, 2, 2])
E = C[ids]
loss = E.sum()
loss.backward()
teach.show(tg.draw(loss), "17_lookup.svg")
print("Same as the matrix product:", tg.allclose(E, F.one_hot(ids, 4).float() @ C))

# %% [markdown]
# Row 2 was used three times, so each of its entries gets 3. Row 0 gets 1, and the unused rows get
# 0. In general, a row collects the gradients of all the places where its word appears:
#
# $$dC_k = \sum_{i:\ \mathrm{ids}_i = k} dE_i.$$
#
# This is called a **scatter-add**. Beware of writing it as `dC[ids] += dE`. In NumPy and PyTorch,
# that statement counts a repeated index only once. The formula also shows why rare words are
# learned slowly: a row gets a gradient only when its word is in the batch.
#
# ## Learning the vectors
#
# We now train a tiny language model, which predicts the next word from the current one.
# `nn.Embedding` holds the table, and a linear layer turns a word's vector into logits. We use
# $D = 2$, so that we can plot the vectors. Real models use hundreds or thousands of dimensions.

# %%
animals, foods = ["cat", "dog", "fox"], ["fish", "meat", "eggs"]
verbs = ["eats", "wants", "finds"]
sentences = [["the", a, v, f, "today"] for a in animals for v in verbs for f in foods]
words = ["the", *animals, *verbs, *foods, "today"]
text = tg.tensor([[words.index(word) for word in sentence] for sentence in sentences])
current, following = text[:, :-1].flatten(), text[:, 1:].flatten()

tg.manual_seed(0)
embedding = nn.Embedding(len(words), 2)
model = nn.Sequential(embedding, nn.Linear(2, len(words)))
before = embedding.weight.tolist()
optimizer = tg.optim.Adam(model.parameters(), lr=0.05, weight_decay=0.001)
for _ in range(400):
    optimizer.zero_grad()
    loss = F.cross_entropy(model(current), following)
    loss.backward()
    optimizer.step()
print(f"Loss: {loss.item():.2f}")


def picture(vectors, title):
    points = {}
    for group in (["the"], animals, verbs, foods):
        rows = tg.tensor([vectors[words.index(word)] for word in group])
        points[", ".join(group)] = rows[:, 0], rows[:, 1]
    return teach.plot(points=points, title=title, xlabel="first number", ylabel="second number")


after = embedding.weight.tolist()
both = picture(before, "Before training") + picture(after, "After training")
teach.show(both, "17_embeddings.svg")

# %% [markdown]
# The vectors start at random. After training, the three animals share almost the same point, and so
# do the verbs and the foods. We never gave the model these groups. Words that are followed by the
# same words need the same logits, so their gradients lead them to the same place. A little weight
# decay helps, because it shrinks any part of a vector that the loss does not need.
#
# The loss cannot reach zero. In three of the four positions, three next words are equally likely,
# so the lowest possible loss is $\frac34 \log 3 \approx 0.82$.
#
# ## Exercise 1
#
# Work out the gradient of the table on paper, and type it as a list of three rows. Note the mean.

# %% tags=["exercise"]
table = tg.tensor([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]], requires_grad=True)
average = table[tg.tensor([1, 1, 0, 1])].mean()
dtable = [[0.125, 0.125], [0.375, 0.375], [0, 0]]  # solution
# wrong: dtable = [[0.125, 0.125], [0.125, 0.125], [0, 0]]
# wrong: dtable = [[1, 1], [3, 3], [0, 0]]
verdict = tg.check_gradient(average, table, dtable)
print(verdict)

# %% [markdown]
# ## Exercise 2
#
# A language model usually reads several words at once. Here `contexts` holds three examples of two
# words each, and the two vectors of an example are joined into one row. Write the backward rule.
# Undo the reshape first. You will find `F.one_hot(contexts.flatten(), 5).float()` useful.

# %% tags=["exercise"]
contexts = tg.tensor([[0, 3], [3, 1], [1, 3]])


def embed(table):
    return table[contexts].reshape(3, 8)


def embed_backward(g, table):
    return F.one_hot(contexts.flatten(), 5).float().T @ g.reshape(6, 4)  # solution
    # wrong: return F.one_hot(contexts.T.flatten(), 5).float().T @ g.reshape(6, 4)
    # wrong: return F.one_hot(contexts.flatten(), 5).float().T @ tg.ones(6, 4)


tg.manual_seed(0)
verdict = tg.check_rule(embed, embed_backward, tg.randn(5, 4))
print(verdict)

# %% [markdown]
# ## Exercise 3
#
# Many language models use one table twice: to look up the input, and as the weight of the output
# layer. This is called **weight tying**. Write the backward pass. Does the row of a word that is
# not in the batch still get a zero gradient?

# %% tags=["exercise"]
tg.manual_seed(0)
shared = tg.randn(5, 3, requires_grad=True)
tokens, targets = tg.tensor([0, 2, 2, 4]), tg.tensor([2, 1, 4, 0])
looked_up = shared[tokens]
logits = looked_up @ shared.T
tied_loss = F.cross_entropy(logits, targets)
p, y, H = F.softmax(logits, dim=1), F.one_hot(targets, 5), F.one_hot(tokens, 5).float()

dlogits = (p - y) / 4  # solution
# wrong: dlogits = p / 4
dlooked_up = dlogits @ shared  # solution
dshared = H.T @ dlooked_up + dlogits.T @ looked_up  # solution
# wrong: dshared = H.T @ dlooked_up
# wrong: dshared = dlogits.T @ looked_up
verdict = tg.check_backward(tied_loss, {logits: dlogits, looked_up: dlooked_up, shared: dshared})
print(verdict)
