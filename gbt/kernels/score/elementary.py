"""exp and log from plain arithmetic.

A call to the C library handles one number at a time, and its last bit differs from one system to
the next. These two are pasted into their loops, so the compiler can handle several rows at once.
Their polynomials are summed in groups of terms that do not wait for each other (Estrin's scheme).
"""

import numpy as np

from gbt.kernels.runtime.intrinsics import bits_float, float_bits
from gbt.kernels.runtime.jit import inline

LN2 = 0.6931471805599453
INVERSE_LN2 = 1.4426950408889634
# This is ln 2 in two parts. The first ends in zero bits, so its product with k is exact.
LN2_HIGH = 6.93147180369123816490e-01
LN2_LOW = 1.90821492927058770002e-10
ROUNDER = 1.5 * 2**52  # Adding this to a float leaves its nearest integer in the sum's low bits.
SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


@inline
def exp(x: float) -> float:
    """Return eˣ for x <= 0, to within 2e-16 of itself.

    Write x = k ln 2 + r, with a whole k and |r| <= ½ ln 2. Then eˣ = 2ᵏ eʳ. Taylor's series gives
    eʳ, and 2ᵏ is the float whose exponent bits are k + 1023.
    """
    x = max(x, -700.0)
    k_in_low_bits = x * INVERSE_LN2 + ROUNDER
    k = k_in_low_bits - ROUNDER
    r = x - k * LN2_HIGH - k * LN2_LOW
    r2 = r * r
    r4 = r2 * r2
    terms_2_to_5 = 1 / 2 + r * (1 / 6) + r2 * (1 / 24 + r * (1 / 120))
    terms_6_to_9 = 1 / 720 + r * (1 / 5040) + r2 * (1 / 40320 + r * (1 / 362880))
    terms_10_to_13 = 1 / 3628800 + r * (1 / 39916800) + r2 * (1 / 479001600 + r * (1 / 6227020800))
    series = 1 + (r + r2 * (terms_2_to_5 + r4 * (terms_6_to_9 + r4 * terms_10_to_13)))
    return series * bits_float((float_bits(k_in_low_bits) + 1023) << 52)


@inline
def log(x: float) -> float:
    """Return ln x for x >= 1.

    Write x = 2ᵏ m, with m between √½ and √2, by moving bits out of the exponent. Then
    ln x = k ln 2 + ln m, and with s = (m - 1) / (m + 1), ln m = 2 (s + s³/3 + s⁵/5 + ...).
    """
    k = (float_bits(x) - SQRT_HALF_BITS) >> 52
    m = bits_float(float_bits(x) - (k << 52))
    s = (m - 1) / (m + 1)
    s2 = s * s
    s4 = s2 * s2
    first_terms = 1 + s2 * (1 / 3) + s4 * (1 / 5 + s2 * (1 / 7))
    last_terms = 1 / 9 + s2 * (1 / 11) + s4 * (1 / 13 + s2 * (1 / 15) + s4 * (1 / 17))
    # Most processors can turn a vector of int32 into floats, but not one of int64.
    return np.int32(k) * LN2 + 2 * s * (first_terms + s4 * s4 * last_terms)
