"""The rows of the table of ops for layers and their helpers. See `rows.py` for how to write one."""

from tests.ops.rows import Case, integers, mask, positive, probability, real

PIECES = [
    *(Case(f"x.{name}()", x=positive()) for name in ("log2", "log10", "rsqrt", "reciprocal")),
    Case("x.square()", x=real()),
    Case("x.cumsum(1)", x=real("n m k")),
    Case("x.split(2, dim=1)[-1]", x=real("n 5")),
    Case("x.split([1, 2])[1] * x.chunk(2)[0]", x=real("3 m")),
    Case("x.unbind(1)[0]", x=real("n M")),
    Case("x.index_select(1, i)", x=real("n M"), i=integers("c", below="M")),
    Case("x.scatter(1, i, v)", x=real("n M"), i=integers("n 1", below="M"), v=real("n 1")),
    Case("x.flip([0, 2])", x=real("n k m")),
    Case("x.flip(0, -1)", x=real("n k m")),
    Case("x.repeat(2, 1, 3)", x=real("n m")),
    Case("x.repeat_interleave(2, dim=1)", x=real("n m")),
    Case("x.tril() + 2 * x.triu(1)", x=real("k n m")),
    Case("x.diag()", x=real("n")),
    Case("x.diag()", x=real("n m")),
    Case("tg.stack(tg.meshgrid(a, b, indexing='xy'))", a=real("n"), b=real("m")),
    Case("x.sort(0, descending=True).values", x=real("n m")),
    Case("x.argsort()", x=real("n m")),
    Case("x.topk(2).values", x=real("n 5")),
    Case("m.nonzero()", m=mask("n m"), value_shaped=True),
    Case("a.mm(b).mv(v).dot(v).reshape(1).outer(v)", a=real("n m"), b=real("m n"), v=real("n")),
    Case("a.bmm(b)", a=real("k n m"), b=real("k m c")),
    Case("tg.isclose(a, b, atol=1)", a=real(), b=real()),
    Case("F.l1_loss(x, y)", x=real("N M"), y=real("N M")),
]

WINDOWS = [
    Case("F.conv2d(x, w, b)", x=real("N K 4 5"), w=real("3 K 2 3"), b=real("3")),
    Case("F.conv2d(x, w, stride=(2, 1), padding=(1, 2))", x=real("K 5 3"), w=real("2 K 3 3")),
    Case("F.conv2d(x, w, dilation=2, groups=2)", x=real("2 4 5 4"), w=real("2 2 2 2")),
    Case("F.conv2d(x, w, padding='same')", x=real("1 K 4 3"), w=real("2 K 2 3")),
    Case("F.conv2d(x, w, None, (3, 4), (4, 3), (1, 2))", x=real("2 K 3 2"), w=real("2 K 2 3")),
    Case("F.conv2d(x.repeat(64, 1, 1, 1), w, padding=1)[0]", x=real("1 2 2 3"), w=real("2 2 2 3")),
    Case("F.max_pool2d(x, 2)", x=real("N K 4 5")),
    Case("F.max_pool2d(x, 3, stride=2, padding=1)", x=real("1 K 5 4")),
    Case("F.max_pool2d(x, 2, 1, dilation=2)", x=real("K 4 4")),
    Case("F.avg_pool2d(x, (2, 3), 1, padding=1)", x=real("N 1 3 4")),
    Case("F.conv1d(x, w, b, 2, 1)", x=real("N K 5"), w=real("3 K 2"), b=real("3")),
    Case("F.conv_transpose2d(x, w, b, 2, 1, 1)", x=real("N K 2 3"), w=real("K 2 3 2"), b=real("2")),
    Case("F.conv_transpose2d(x, w, groups=2, dilation=2)", x=real("4 2 2"), w=real("4 3 2 2")),
    Case("F.max_pool1d(x, 2, ceil_mode=True)", x=real("N K 5")),
    Case("F.max_pool2d(x, 3, 2, ceil_mode=True)", x=real("1 K 4 6")),
    Case("F.avg_pool1d(x, 3, 2, 1, count_include_pad=False)", x=real("K 5")),
    Case("F.avg_pool2d(x, 3, 2, 1, ceil_mode=True)", x=real("1 K 4 5")),
    Case("F.adaptive_max_pool1d(x, 3)", x=real("N K 5")),
    Case("F.adaptive_max_pool2d(x, (2, 1))", x=real("K 3 4")),
]

# Each is squared, because a second backward pass through some of them is allowed by PyTorch but
# not by us, or the other way round. After a square, both refuse it.
RESIZING = [
    Case("F.adaptive_avg_pool1d(x, 3) ** 2", x=real("N K 5")),
    Case("F.adaptive_avg_pool2d(x, (None, 3)) ** 2", x=real("N K 2 4")),
    Case("F.adaptive_avg_pool2d(x, 1) ** 2", x=real("N K 2 3")),
    Case("F.adaptive_avg_pool2d(x, (2, 3)) ** 2", x=real("K 4 6")),
    Case("F.pad(x, (2, -1, 0, 1), value=0.5) ** 2", x=real("N M 3")),
    *(
        Case(f"F.pad(x, (2, 1, 1, -1), {mode!r}) ** 2", x=real("1 K 3 3"))
        for mode in ("reflect", "replicate", "circular")
    ),
    Case("F.interpolate(x, scale_factor=2) ** 2", x=real("1 K 2 3")),
    Case("F.interpolate(x, (5, 2), mode='bilinear') ** 2", x=real("1 K N M")),
    Case("F.interpolate(x, 5, mode='linear', align_corners=True) ** 2", x=real("1 K M")),
]

ACTIVATIONS = [
    *(
        Case(f"F.{name}(x)", x=real())
        for name in ("selu", "silu", "mish", "hardtanh", "softsign", "logsigmoid")
    ),
    Case("F.elu(x, 0.5)", x=real()),
    Case("F.relu6(x)", x=real(low=-3, high=9)),
    Case("F.prelu(x, w)", x=real("N C k"), w=real("C")),
]

LOSSES = [
    Case("F.huber_loss(x, y, 'none', 0.7)", x=real("n m"), y=real("n m")),
    Case("F.smooth_l1_loss(x, y, beta=0.7, size_average=False)", x=real("N M"), y=real("N M")),
    Case("F.kl_div(x, y, reduction='batchmean')", x=real("N C"), y=probability("N C")),
    Case("F.kl_div(x, y, reduce=False, log_target=True)", x=real("N C"), y=real("N C")),
]

LAYERS = [
    *PIECES,
    *WINDOWS,
    *RESIZING,
    *ACTIVATIONS,
    *LOSSES,
    Case("F.normalize(x)", x=real("n 3")),
    Case("F.cosine_similarity(a, b, -1)", a=real("N 3"), b=real("3")),
    Case("F.group_norm(x, 2, w, b)", x=real("N 4 3"), w=real("4"), b=real("4")),
    Case("F.dropout2d(x, 0.3)", x=real("n c 2 2"), torch=None, random=True),
    Case("F.embedding(i, w)", i=integers("n k", below="C"), w=real("C M")),
    Case("F.layer_norm(x, (4,), w, b)", x=real("n 4"), w=real("4"), b=real("4")),
    Case("F.batch_norm(x, None, None, w, b, True)", x=real("4 K 2"), w=real("K"), b=real("K")),
    Case(
        "F.batch_norm(x, mean, var)",
        x=real("N C"),
        mean=real("C", constant=True),
        var=positive("C", constant=True),
    ),
    Case("F.layer_norm(x, (2, 3), None, b)", x=real("n 2 3"), b=real("2 3")),
    Case("F.batch_norm(x, x.new_zeros(3), x.new_ones(3), training=True)", x=real("4 3")),
    Case(
        "F.batch_norm(x, mean, var, w, b)",
        x=real("N C 2"),
        mean=real("C", constant=True),
        var=positive("C", constant=True),
        w=real("C"),
        b=real("C"),
    ),
    Case("F.dropout(x, 0.3)", x=real(), torch=None, random=True),
    Case("x * tg.randn_like(x) + tg.rand(1)", x=real(), torch=None, random=True),
]
