"""What each task asks, as Markdown. The notebook and the site both show these very words."""

INTRODUCTION = r"""
In thirteen short functions you will build a gradient-boosting library. The first eight make
XGBoost with exact search. The rest add what makes it and LightGBM fast: histograms, default
directions for missing values, and GOSS.

- You need only NumPy, as `np`. Every array that your functions are given is a NumPy array. You may
  return arrays or lists.
- Later tasks are meant to call your earlier functions. If one of them holds you up, take its worked
  solution and go on.
- The grader tries each function on about sixty inputs. If one fails, it shows the smallest that
  does, the first quantity that is wrong, and the likely slip. It also shows what your function
  printed on that input, so `print` is a good way to look for the cause.
- Do not round your answers. Where two splits gain the same, either one is right.
""".strip()

GINI = r"""
A tree sorts rows into groups, its *nodes*, and wants each node to hold mostly one class. The Gini
impurity says how mixed a node is. If a share $p_k$ of its rows has class $k$, then

$$\text{Gini} = 1 - \sum_k p_k^2 .$$

That is the chance that two rows, drawn at random with replacement, differ in class. It is 0 for a
node of one class.

Write `gini(labels)`. `labels` is an array of at least one whole number, a class for each row.
There may be more than two classes. Return a number.

**Example.** The labels 0, 0, 1, 2 have the shares 1/2, 1/4 and 1/4, so the impurity is
1 − (1/4 + 1/16 + 1/16) = 0.625.

```pycon
>>> print(gini(np.array([0, 0, 1, 2])))
0.625
```
"""

GRADIENTS = r"""
A boosted classifier gives each row a *score* $F$, which is the log-odds of class 1. The
probability of class 1 is then $p = 1 / (1 + e^{-F})$. For a row whose label $y$ is 0 or 1, the log
loss is

$$\ell = -y \ln p - (1 - y) \ln (1 - p) .$$

Boosting needs only two numbers from each row: the *gradient* $g = \partial \ell / \partial F$ and
the *hessian* $h = \partial^2 \ell / \partial F^2$. Since $\partial p / \partial F = p (1 - p)$, the
chain rule gives

$$g = p - y, \qquad h = p (1 - p) .$$

Write `gradients(y, score)`. Both are arrays with a number for each row. Return the pair of arrays
`(g, h)`.

**Example.** A score of 0 means $p = 1/2$. A row of class 1 then has $g = -1/2$: raising its score
would lower its loss.

```pycon
>>> g, h = gradients(np.array([1.0, 0.0]), np.array([0.0, 0.0]))
>>> print(g, h)
[-0.5  0.5] [0.25 0.25]
```
"""

LEAF_WEIGHT = r"""
A *leaf* is a node that is not split. It adds one number, its *weight* $w$, to the score of each of
its rows. Let $G$ be the sum of their $g$, and $H$ the sum of their $h$. With a penalty
$\frac12 \lambda w^2$ on large weights, the loss changes by about

$$G w + \tfrac12 (H + \lambda) w^2 .$$

This parabola is lowest where its slope is 0, at

$$w = -\frac{G}{H + \lambda} .$$

Write `leaf_weight(G, H, lam)`, which takes three numbers and returns $w$. We write `lam` for
$\lambda$, because `lambda` is a word of Python's.

**Example.** With $G = -6$, $H = 3$ and $\lambda = 1$, the weight is 6 / 4.

```pycon
>>> print(leaf_weight(-6.0, 3.0, 1.0))
1.5
```
"""

SPLIT_GAIN = r"""
At its best weight, a leaf lowers the penalised loss by $\frac12 G^2 / (H + \lambda)$. A *split*
replaces one leaf, the parent, by a left and a right one, with the sums $G_L, H_L$ and $G_R, H_R$.
Each leaf also costs $\gamma$, and there is now one more. So the split gains

$$\text{gain} = \frac12 \left[ \frac{G_L^2}{H_L + \lambda} + \frac{G_R^2}{H_R + \lambda} -
\frac{(G_L + G_R)^2}{H_L + H_R + \lambda} \right] - \gamma .$$

Write `split_gain(G_L, H_L, G_R, H_R, lam, gamma)`, which takes six numbers and returns the gain,
even if it is negative.

**Example.** With $G_L = -4$, $H_L = 1$, $G_R = 6$, $H_R = 2$, $\lambda = 1$ and $\gamma = 2$, the
gain is ½ [16/2 + 36/3 − 4/4] − 2 = 7.5.

```pycon
>>> print(split_gain(-4.0, 1.0, 6.0, 2.0, 1.0, 2.0))
7.5
```
"""

BEST_SPLIT = r"""
A split asks whether $x \le t$, for one column $x$ and a *threshold* $t$. The rows that say yes go
left. The thresholds worth trying are the midpoints between neighbouring *distinct* values of $x$.

Write `best_split(x, g, h, lam)`. The arrays `x`, `g` and `h` have a number for each row. `x` is
**not sorted**, and its values may repeat. Return the pair `(threshold, gain)` of the midpoint that
gains the most, by `split_gain` with $\gamma = 0$.

Return `None` if there is no midpoint, as when all of `x` is the same. If there are midpoints but
none has a positive gain, you may return either `None` or the best of them.

To be quick, sort the rows by `x` once (`np.argsort`). Then move them to the left side one at a
time, keep running sums $G_L$ and $H_L$, and find $G_R$ and $H_R$ by subtracting from the totals.

**Example.** Take $x = (4, 1, 2)$, $g = (4, -4, 2)$, every $h = 1$, and $\lambda = 1$.

| threshold | $G_L$ | $H_L$ | $G_R$ | $H_R$ | gain |
|---|---|---|---|---|---|
| 1.5 | −4 | 1 | 6 | 2 | ½ [16/2 + 36/3 − 4/4] = 9.5 |
| 3 | −2 | 2 | 4 | 1 | ½ [4/3 + 16/2 − 4/4] ≈ 4.17 |

```pycon
>>> x, g = np.array([4.0, 1.0, 2.0]), np.array([4.0, -4.0, 2.0])
>>> threshold, gain = best_split(x, g, np.ones(3), 1.0)
>>> print(threshold, gain)
1.5 9.5
```
"""

GROW_TREE = r"""
A tree is grown by recursion. Find the best split of every column, take the one that gains the
most, and grow a tree on each side from that side's rows. We store a tree as nested dicts:

- a leaf is `{"value": w}`, where `w` is the `leaf_weight` of its rows;
- a split is `{"feature": j, "threshold": t, "gain": gain, "left": ..., "right": ...}`. The rows
  with `X[:, j] <= t` go to the tree under `"left"`, and the others to the tree under `"right"`.

Write `grow_tree(X, g, h, lam, max_depth)`, which returns such a dict. `X` has a row for each
example and a column for each feature. Make a leaf if `max_depth` is 0, or if no split has a
positive gain. Otherwise split, and give each child `max_depth - 1`.

The grader numbers the nodes level by level, so node 0 is the first split, the *root*.

**Example.** The rows of the last task split at 1.5. The left leaf has $G = -4$ and $H = 1$, so its
weight is 4 / 2. The right leaf has $G = 6$ and $H = 2$, so its weight is −6 / 3.

```pycon
>>> X, g = np.array([[4.0], [1.0], [2.0]]), np.array([4.0, -4.0, 2.0])
>>> tree = grow_tree(X, g, np.ones(3), 1.0, 1)
>>> print(tree["feature"], tree["threshold"], tree["gain"])
0 1.5 9.5
>>> print(tree["left"]["value"], tree["right"]["value"])
2.0 -2.0
```
"""

PREDICT_TREE = r"""
To predict for a row, start at the root. At each split, go left if the row's value of `"feature"`
is **at most** `"threshold"`, and otherwise go right. The prediction is the `"value"` of the leaf
that you reach. A node is a leaf if it has the key `"value"`.

A value may be missing, which is written `np.nan` and found with `np.isnan`. Such a row goes left
if the split has `"missing_left": True`. It goes right if that key is `False` or absent. (A later
task learns that key.)

Write `predict_tree(tree, X)`, which returns an array with a prediction for each row of `X`.

**Example.** The first row lies at the threshold, so it goes left. The second goes right. The third
is missing, and this split sends such rows left.

```pycon
>>> tree = {"feature": 0, "threshold": 1.5, "gain": 9.5, "missing_left": True,
...         "left": {"value": 2.0}, "right": {"value": -2.0}}
>>> print(predict_tree(tree, np.array([[1.5], [3.0], [np.nan]])))
[ 2. -2.  2.]
```
"""

BOOST = r"""
Now put the parts together, for the log loss. Start every row at the score $F = 0$. Then, in each
*round*:

1. find `g` and `h` at the present scores, with `gradients`;
2. grow a tree $f$ on them, with `grow_tree`;
3. take a step of size $\eta$, the *learning rate*: $F \leftarrow F + \eta \, f(x)$.

Write `boost(X, y, n_rounds, eta, lam, max_depth)`, where `y` holds 0 and 1. Return the list of the
`n_rounds` trees **as they were grown**: do not multiply their leaves by $\eta$. The model's score
for a new row is then $\eta$ times the sum of the trees' predictions.

**Example.** Take two rows, of classes 0 and 1, with $\lambda = 1$ and $\eta = 0.5$. At first
$g = \pm 0.5$ and $h = 0.25$, so the second row's leaf has the weight 0.5 / 1.25 = 0.4. Its score
becomes 0.2, so $p \approx 0.550$, $g \approx -0.450$ and $h \approx 0.248$. Its next leaf has the
weight 0.450 / 1.248 ≈ 0.361.

```pycon
>>> trees = boost(np.array([[1.0], [2.0]]), np.array([0.0, 1.0]), 2, 0.5, 1.0, 1)
>>> print(round(trees[0]["right"]["value"], 3), round(trees[1]["right"]["value"], 3))
0.4 0.361
```
"""

HISTOGRAM = r"""
Sorting every column in every node is slow. A *histogram* cuts a column into a few *bins*, and
keeps only the sums $G$ and $H$ of the rows in each.

The array `edges` holds the upper edge of each bin. It rises, and ends with `np.inf`. Bin 0 holds
the rows with `x <= edges[0]`, and bin `v` those with `edges[v - 1] < x <= edges[v]`. One more bin,
at the end, holds the rows whose `x` is missing (`np.nan`).

Write `histogram(x, g, h, edges)`. Return the pair of arrays `(G, H)`, each of length
`len(edges) + 1`. An empty bin has the sums 0.

**Example.** With the edges 2, 5 and ∞, the values 1 and 2 share bin 0. Bin 1 is empty, 7 is in
bin 2, and the missing value is in bin 3.

```pycon
>>> x, g = np.array([1.0, 7.0, 2.0, np.nan]), np.array([-1.0, 4.0, -2.0, 2.0])
>>> G, H = histogram(x, g, np.ones(4), np.array([2.0, 5.0, np.inf]))
>>> print(G, H)
[-3.  0.  4.  2.] [2. 0. 1. 1.]
```
"""

HISTOGRAM_SPLIT = r"""
A split of a histogram sends the bins 0 to `v` left, and the later bins right. The missing rows
cannot be compared with a threshold, so try them on each side, and keep the better. That side is
the split's *default direction*.

Write `histogram_split(G, H, lam)`. `G` and `H` are as `histogram` returns them, so their last
entries are the missing rows' sums. Try every `v` from 0 to `len(G) - 2`, with the missing rows on
the left and on the right. (The last `v` can part the missing rows from all the others.) Return
`(v, missing_left, gain)` for the largest gain at $\gamma = 0$, where `missing_left` is `True` or
`False`. If no gain is positive, you may return either `None` or the best of them.

From here on $\lambda > 0$, so an empty side needs no special care: such a split gains 0.

**Example.** Take $G = (-4, 4, 2)$, $H = (1, 1, 1)$ and $\lambda = 1$.

| `v` | missing go | $G_L$ | $H_L$ | $G_R$ | $H_R$ | gain |
|---|---|---|---|---|---|---|
| 0 | left | −2 | 2 | 4 | 1 | 4.17 |
| 0 | right | −4 | 1 | 6 | 2 | 9.5 |
| 1 | left | 2 | 3 | 0 | 0 | 0 |
| 1 | right | 0 | 2 | 2 | 1 | 0.5 |

```pycon
>>> v, missing_left, gain = histogram_split(np.array([-4.0, 4.0, 2.0]), np.ones(3), 1.0)
>>> print(v, missing_left, gain)
0 False 9.5
```
"""

HISTOGRAM_TREE = r"""
Write `histogram_tree(X, g, h, edges, lam, max_depth)`. It is `grow_tree` again, with three changes:

- `edges` is a list, and `edges[j]` holds the edges of column `j`. Search a column with `histogram`
  and `histogram_split`. The threshold of a split after bin `v` is `edges[j][v]`, which may be
  `np.inf`.
- `X` may hold missing values. Each split has one more key, `"missing_left"`.
- When you part the rows for the children, the missing ones go the way that `"missing_left"` says.

As before, make a leaf if `max_depth` is 0 or no gain is positive.

**Example.** These three rows have the histogram of the last task. The missing row goes right, so
that leaf has $G = 4 + 2$ and $H = 2$, and the weight −6 / 3.

```pycon
>>> X, g = np.array([[1.0], [4.0], [np.nan]]), np.array([-4.0, 4.0, 2.0])
>>> tree = histogram_tree(X, g, np.ones(3), [np.array([2.0, np.inf])], 1.0, 1)
>>> print(tree["threshold"], tree["missing_left"], tree["gain"], tree["right"]["value"])
2.0 False 9.5 -2.0
```
"""

GOSS_WEIGHTS = r"""
A row with a small gradient is already well fitted, and adds little to any $G$. So LightGBM's
*gradient-based one-side sampling* (GOSS) grows each tree on only some of the $n$ rows:

1. keep the $a n$ rows of the largest $|g|$, each with the weight 1;
2. from the other rows, draw $b n$ at random without replacement, each with the weight
   $(1 - a) / b$, so that they stand for all $(1 - a) n$ of those rows;
3. give every row that is left the weight 0.

Write `goss_weights(g, a, b, rng)`, which returns an array with a weight for each row. Both $a$ and
$b$ are shares of **all** the rows, so use `round(a * n)` and `round(b * n)`. `rng` is a NumPy
generator: `rng.choice(rows, size, replace=False)` draws from an array of row numbers. Any fair
draw is right.

**Example.** With four rows and $a = b = 1/4$, row 1 is kept, since its $|g|$ is the largest. One of
the other three is drawn, and has the weight (3/4) / (1/4) = 3.

```pycon
>>> w = goss_weights(np.array([1.0, -9.0, 3.0, 2.0]), 0.25, 0.25, np.random.default_rng(0))
>>> print(w[1], np.sort(w))
1.0 [0. 0. 1. 3.]
```
"""

BOOSTER = r"""
Write `booster(X, y, edges, sample, n_rounds, eta, lam, max_depth)`: `boost` again, with histograms,
missing values and GOSS. `sample` is a function that takes `g` and returns a weight for each row.
The grader passes its own GOSS, so that it knows which rows were drawn. To use yours, pass
`lambda g: goss_weights(g, 0.2, 0.1, rng)`.

Start every score at 0. In each round:

1. find `g` and `h` of the log loss for all the rows;
2. call `w = sample(g)`;
3. grow a `histogram_tree` on the rows with `w > 0`, with `w * g` and `w * h` in place of `g` and
   `h`;
4. add $\eta$ times its prediction to the score of **every** row, drawn or not.

Return the list of the trees as they were grown, with leaves that are not multiplied by $\eta$.

**Example.** Here the sample drops the second row, and lets the third stand for three. That row is
missing and of class 1, so its leaf has $G = 3 \times (-0.5)$ and $H = 3 \times 0.25$. With
$\lambda = 1$ its weight is 1.5 / 1.75 ≈ 0.857.

```pycon
>>> X, y = np.array([[1.0], [4.0], [np.nan]]), np.array([0.0, 1.0, 1.0])
>>> edges = [np.array([2.0, np.inf])]
>>> trees = booster(X, y, edges, lambda g: np.array([1.0, 0.0, 3.0]), 1, 0.5, 1.0, 1)
>>> print(predict_tree(trees[0], X)[2].round(3))
0.857
```
"""
