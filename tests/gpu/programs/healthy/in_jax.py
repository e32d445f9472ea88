"""Workloads in JAX. Each is compiled whole, since every eager operation is a compilation."""

import jax
import numpy
from jax import numpy as jnp
from jax.scipy import special, stats


def _assert_finite(*trees):
    assert all(numpy.isfinite(numpy.asarray(leaf)).all() for leaf in jax.tree.leaves(trees))


def _normal(*shape):
    return numpy.random.default_rng(0).standard_normal(shape, numpy.float32)


def _train(model, inputs, loss_of):
    import optax

    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3))

    @jax.jit
    def step(weights, state, inputs):
        loss, gradients = jax.value_and_grad(lambda w: loss_of(model.apply(w, inputs)))(weights)
        updates, state = optimizer.update(gradients, state, weights)
        return optax.apply_updates(weights, updates), state, loss

    weights = jax.jit(model.init)(jax.random.key(0), inputs)
    state = jax.jit(optimizer.init)(weights)
    for _ in range(2):
        weights, state, loss = step(weights, state, inputs)
        _assert_finite(weights, loss)


def flax_transformer():
    import optax
    from flax import linen

    class Decoder(linen.Module):
        @linen.compact
        def __call__(self, tokens):
            x = linen.Embed(32, 32)(tokens)
            attention = linen.MultiHeadDotProductAttention(2)
            x += attention(linen.LayerNorm()(x), mask=linen.make_causal_mask(tokens))
            return linen.Dense(32)(linen.gelu(x))

    tokens = numpy.random.default_rng(0).integers(0, 32, (2, 16))
    cross_entropy = optax.softmax_cross_entropy_with_integer_labels
    _train(Decoder(), tokens, lambda logits: cross_entropy(logits, tokens).mean())


def flax_convolution():
    import optax
    from flax import linen

    def pool(x):
        return linen.max_pool(x, (2, 2), (2, 2), "SAME")

    model = linen.Sequential([linen.Conv(8, (3, 3)), linen.GroupNorm(2), linen.elu, pool])
    _train(model, _normal(2, 9, 9, 4), lambda x: optax.sigmoid_binary_cross_entropy(x, 1).mean())


def jax_special_functions():
    def total(x):
        positive, share = jax.nn.softplus(x) + 0.1, jax.nn.sigmoid(x)
        return (
            special.gammaln(positive)
            + special.digamma(positive)
            + special.erfinv(share)
            + special.i0e(x)
            + special.entr(share)
            + special.logsumexp(x)
            + stats.norm.logcdf(x)
            + stats.beta.logpdf(share, 2.0, 3.0)
        ).sum()

    _assert_finite(jax.jit(jax.value_and_grad(total))(_normal(256)))


def jax_sampling():
    @jax.jit
    def sample(key, logits):
        kept = jnp.where(logits < jax.lax.top_k(logits, 8)[0][:, -1:], -jnp.inf, logits)
        return jax.random.categorical(key, kept / 0.7), jax.nn.softmax(kept)

    _assert_finite(sample(jax.random.key(0), _normal(4, 64)))


def numpyro_regression():
    import numpyro
    from numpyro import distributions, infer

    def model(x, y):
        slope = numpyro.sample("slope", distributions.Normal())
        noise = numpyro.sample("noise", distributions.Gamma(2.0, 2.0))
        numpyro.sample("y", distributions.StudentT(4.0, slope * x, noise), obs=y)

    guide = infer.autoguide.AutoNormal(model)
    inference = infer.SVI(model, guide, numpyro.optim.Adam(1e-2), infer.Trace_ELBO())
    x, y = _normal(2, 32)
    state, update = inference.init(jax.random.key(0), x, y), jax.jit(inference.update)
    for _ in range(2):
        state, loss = update(state, x, y)
        _assert_finite(inference.get_params(state), loss)
