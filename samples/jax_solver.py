"""Time each part of a Gauss-Newton solver, although JAX returns before it has computed anything."""

import jax
import jax.numpy as jnp
import peakscope

times = jnp.linspace(0, 2, 20_000)
observed = 3 * jnp.exp(-1.5 * times)


def residuals_of(guess: jax.Array) -> jax.Array:
    return guess[0] * jnp.exp(guess[1] * times) - observed


def solve(guess: jax.Array, timers: peakscope.Timers) -> jax.Array:
    evaluate, differentiate = jax.jit(residuals_of), jax.jit(jax.jacfwd(residuals_of))
    for _ in range(20):
        residuals = timers.time("fun", evaluate, guess)
        if timers.to_host("cost to host", residuals @ residuals) < 1e-6:
            break
        jacobian = timers.time("jac", differentiate, guess)
        left, values, right = timers.time("svd", jnp.linalg.svd, jacobian, full_matrices=False)
        guess = guess - right.T @ (left.T @ residuals / values)
    return guess


timers = peakscope.Timers(["fun", "jac", "svd", "cost to host"])
print("solution:", solve(jnp.array([2.0, -1.0]), timers).round(3))
for name, spread in timers.summary().items():
    print(f"{name:<14}{spread.count} calls, median {spread.median * 1e3:.3f} ms, longest {spread.max * 1e3:.1f} ms")
