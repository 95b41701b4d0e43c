//! Loops over slices. They inline, so inside [`simd`] they use the CPU's widest vectors.

use std::cmp::Ordering;

/// Runs `work` compiled for this CPU's vector instructions. Mark the closure `#[inline(always)]`.
#[inline(always)]
pub(crate) fn simd<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    dot_by(a, b, |a| a)
}

#[inline(always)]
pub(crate) fn dot_by<T: Copy>(a: &[T], b: &[f64], widen: impl Fn(T) -> f64) -> f64 {
    debug_assert_eq!(a.len(), b.len());
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut total = 0.0;
    if !a_blocks.is_empty() {
        let mut sums = [0.0; 8];
        for (a, b) in a_blocks.iter().zip(b_blocks) {
            for k in 0..8 {
                sums[k] += widen(a[k]) * b[k];
            }
        }
        let halves = [sums[0] + sums[4], sums[1] + sums[5], sums[2] + sums[6], sums[3] + sums[7]];
        total = (halves[0] + halves[2]) + (halves[1] + halves[3]);
    }
    for (&a, b) in a_rest.iter().zip(b_rest) {
        total += widen(a) * b;
    }
    total
}

#[inline(always)]
pub(crate) fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

/// ‖a − b‖.
pub(crate) fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}

/// out += factor·a
#[inline(always)]
pub(crate) fn add_scaled(out: &mut [f64], factor: f64, a: &[f64]) {
    for (out, a) in out.iter_mut().zip(a) {
        *out += factor * a;
    }
}

/// out += a², cell by cell.
#[inline(always)]
pub(crate) fn add_squares(out: &mut [f64], a: &[f64]) {
    out.iter_mut().zip(a).for_each(|(out, a)| *out += a * a);
}

#[inline(always)]
pub(crate) fn scale(out: &mut [f64], factor: f64) {
    for out in out {
        *out *= factor;
    }
}

/// The element-wise product.
pub(crate) fn times(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

/// The element-wise quotient.
pub(crate) fn over(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a / b).collect()
}

pub(crate) fn reciprocals(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| value.recip()).collect()
}

pub(crate) fn pick(values: &[f64], at: &[usize]) -> Vec<f64> {
    at.iter().map(|&j| values[j]).collect()
}

/// The numbers below `count`, in a stable order. It is not generic, so the sort is compiled once.
pub(crate) fn order_by(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..count);
    order.sort_by(|&a, &b| compare(a, b));
    order
}

/// The inverse of [`pick`], with zeros elsewhere.
pub(crate) fn scatter(values: &[f64], at: &[usize], length: usize) -> Vec<f64> {
    let mut out = vec![0.0; length];
    at.iter().zip(values).for_each(|(&j, &value)| out[j] = value);
    out
}

pub(crate) fn smallest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::INFINITY, f64::min)
}

/// The largest of values that are not negative, or 0.
pub(crate) fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, f64::max)
}

/// The power of two that brings the largest of `values` near 1, for libraries that compare with
/// absolute tolerances in places.
pub(crate) fn unit_scale(values: &[f64]) -> f64 {
    let top = largest(values.iter().map(|value| value.abs()));
    if top.is_normal() { (-top.log2().round()).exp2() } else { 1.0 }
}

/// A fixed unit vector with no structure, to probe a matrix with.
pub(crate) fn probe(length: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut vector: Vec<f64> = (0..length).map(|_| random.f64() - 0.45).collect();
    let factor = norm(&vector).recip();
    scale(&mut vector, factor);
    vector
}

/// exp(−x) for x from 0 to 300, to about an ulp, and level past that. It has no branch, so it vectorises.
#[inline(always)]
pub(crate) fn decay(x: f64) -> f64 {
    // Adding this rounds to a whole number k, and leaves that in the low bits.
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    const LN_2: (f64, f64) = (0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10);
    let x = -x.clamp(0.0, 300.0);
    let rounded = x * std::f64::consts::LOG2_E + ROUNDER;
    let rest = (x - (rounded - ROUNDER) * LN_2.0) - (rounded - ROUNDER) * LN_2.1;
    let (mut sum, mut factor) = (0.0, 1.0 / 6_227_020_800.0);
    for power in (0..=13).rev() {
        (sum, factor) = (sum * rest + factor, factor * f64::from(power));
    }
    sum * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}
