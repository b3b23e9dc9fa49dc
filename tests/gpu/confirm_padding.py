"""Shows with JAX alone that NaN in the padding of V spoils attention, and that zeros do not."""

import jax
import jax.numpy as jnp

LENGTH, PADDED_LENGTH = 65, 128

q, k, v = jax.random.normal(jax.random.key(0), (3, 1, PADDED_LENGTH, 2, 64), jnp.bfloat16)
lengths = jnp.array([LENGTH], jnp.int32)
for padding in (jnp.nan, 0):
    out = jax.nn.dot_product_attention(
        q,
        k,
        v.at[:, LENGTH:].set(padding),
        query_seq_lengths=lengths,
        key_value_seq_lengths=lengths,
        implementation="cudnn",
    )
    print(f"padding of {padding}:", "NaN" if jnp.isnan(out[:, :LENGTH]).any() else "finite")
