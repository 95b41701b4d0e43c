//! Sums of products with twice the precision of `f64`.

use serde::{Deserialize, Serialize};

/// The unevaluated sum `high + low`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Double {
    pub high: f64,
    pub low: f64,
}

impl Double {
    /// self + value, keeping the rounding error (Knuth's two-sum).
    #[inline(always)]
    pub fn plus(self, value: f64) -> Double {
        let high = self.high + value;
        let taken = high - self.high;
        Double { high, low: self.low + ((self.high - (high - taken)) + (value - taken)) }
    }

    /// self + a·b, keeping both rounding errors.
    #[inline(always)]
    pub fn plus_product(self, a: f64, b: f64) -> Double {
        let product = a * b;
        let sum = self.plus(product);
        Double { high: sum.high, low: sum.low + a.mul_add(b, -product) }
    }

    /// self + a·b for a double-length b.
    #[inline(always)]
    pub fn plus_scaled(self, a: f64, b: Double) -> Double {
        let sum = self.plus_product(a, b.high);
        Double { high: sum.high, low: sum.low + a * b.low }
    }

    /// self − a·b, all of double length.
    #[inline(always)]
    pub fn less_product(self, a: Double, b: Double) -> Double {
        let sum = self.plus_scaled(-a.high, b);
        Double { high: sum.high, low: sum.low - a.low * b.high }.normalised()
    }

    pub fn over(self, divisor: Double) -> Double {
        let high = self.high / divisor.high;
        Double { high, low: self.plus_scaled(-high, divisor).value() / divisor.high }.normalised()
    }

    /// The same number, with `low` below the last digit of `high`.
    #[inline(always)]
    pub fn normalised(self) -> Double {
        Double { high: self.high, low: 0.0 }.plus(self.low)
    }

    #[inline(always)]
    pub fn value(self) -> f64 {
        self.high + self.low
    }

    #[inline(always)]
    pub fn dot(a: &[f64], b: &[f64]) -> Double {
        const LANES: usize = 4;
        let ((a_blocks, a_rest), (b_blocks, b_rest)) =
            (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
        let (mut high, mut low) = ([0.0; LANES], [0.0; LANES]);
        for (a, b) in a_blocks.iter().zip(b_blocks) {
            for k in 0..LANES {
                Double { high: high[k], low: low[k] } =
                    Double { high: high[k], low: low[k] }.plus_product(a[k], b[k]);
            }
        }
        let mut total = Double { high: high[0], low: low.iter().sum() };
        for &high in &high[1..] {
            total = total.plus(high);
        }
        for (&a, &b) in a_rest.iter().zip(b_rest) {
            total = total.plus_product(a, b);
        }
        total
    }
}
