//! Conjugate gradients on many right-hand sides in lockstep, and on many shifts in one Krylov space.
//!
//! Each right-hand side has a lane of its own, and one product with M serves them all. The residuals
//! of (M + σI)x = b are multiples ζ of those of Mx = b, so a further shift needs no further product.

use super::vector::simd;
use super::{Mat, memory};
use crate::error::Result;

/// The most right-hand sides in a block. More would no longer stay in registers.
pub(crate) const LANES: usize = 24;
/// The solutions of several shifts are brought up to date after this many steps, in one sweep.
const DEFERRED_STEPS: usize = 8;

/// Eight lanes: one cache line, and one vector of the widest kind.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct Octet(pub [f64; 8]);

impl Octet {
    #[inline(always)]
    pub fn splat(value: f64) -> Octet {
        Octet([value; 8])
    }

    #[inline(always)]
    pub fn zip(self, other: Octet, each: impl Fn(f64, f64) -> f64) -> Octet {
        Octet(std::array::from_fn(|k| each(self.0[k], other.0[k])))
    }

    /// self + a·b.
    #[inline(always)]
    pub fn plus(self, a: Octet, b: Octet) -> Octet {
        self.zip(a.zip(b, |a, b| a * b), |sum, product| sum + product)
    }
}

/// A number for each lane.
pub(crate) type Lanes = [Octet; LANES / 8];

pub(crate) fn lanes(mut value: impl FnMut(usize) -> f64) -> Lanes {
    std::array::from_fn(|group| Octet(std::array::from_fn(|k| value(8 * group + k))))
}

#[inline(always)]
pub(crate) fn lane(lanes: &[Octet], k: usize) -> f64 {
    lanes[k / 8].0[k % 8]
}

/// Vectors side by side: a row for each entry, and a lane for each vector. Spare lanes are 0.
#[derive(Clone)]
pub(crate) struct Block {
    /// The octets in a row.
    pub width: usize,
    pub cells: Vec<Octet>,
}

impl Block {
    pub fn zeros(rows: usize, count: usize) -> Block {
        let width = count.div_ceil(8);
        Block { width, cells: memory::zeros(rows * width) }
    }

    pub fn from_fn(rows: usize, count: usize, cell: impl Fn(usize, usize) -> f64) -> Block {
        let mut block = Block::zeros(rows, count);
        for (i, row) in block.cells.chunks_exact_mut(block.width).enumerate() {
            (0..count).for_each(|k| row[k / 8].0[k % 8] = cell(i, k));
        }
        block
    }

    pub fn zeroed(&self) -> Block {
        Block { width: self.width, cells: memory::zeros(self.cells.len()) }
    }

    #[inline(always)]
    pub fn rows(&self) -> std::slice::ChunksExact<'_, Octet> {
        self.cells.chunks_exact(self.width)
    }

    /// The first `count` vectors, as rows.
    pub fn vectors(&self, count: usize) -> Mat {
        let mut vectors = Mat::zeros(count, self.rows().len());
        for (i, row) in self.rows().enumerate() {
            (0..count).for_each(|k| vectors[(k, i)] = lane(row, k));
        }
        vectors
    }

    /// The dot product in each lane.
    pub fn dots(&self, other: &Block) -> Lanes {
        self.sums(
            #[inline(always)]
            |cell, _, sum| sum.plus(self.cells[cell], other.cells[cell]),
        )
    }

    /// Folds `add`(the cell's position, its octet in the row, sum) down each column of octets.
    #[inline(always)]
    pub fn sums(&self, add: impl FnMut(usize, usize, Octet) -> Octet) -> Lanes {
        sweep(self.cells.len(), self.width, add)
    }
}

/// As [`Block::sums`], for a caller that writes to the blocks.
#[inline(always)]
pub(crate) fn sweep(
    cells: usize,
    width: usize,
    mut add: impl FnMut(usize, usize, Octet) -> Octet,
) -> Lanes {
    simd(
        #[inline(always)]
        || {
            let mut sums = Lanes::default();
            for row in (0..cells).step_by(width) {
                for (group, sum) in sums.iter_mut().enumerate() {
                    if group < width {
                        *sum = add(row + group, group, *sum);
                    }
                }
            }
            sums
        },
    )
}

/// Equations Mx = b, of which M is symmetric and definite in each lane.
pub(crate) trait Equations {
    /// Writes Mv to `out`, and returns vᵀMv.
    fn times(&mut self, v: &Block, out: &mut Block) -> Result<Lanes>;

    /// The diagonal of a preconditioner's inverse. With one, there can be no further shift.
    fn preconditioner(&self) -> Option<&Block>;

    /// The rᵀP⁻¹r at which `x` is good enough for shift number `shift`.
    fn goal(&self, shift: usize, x: &Block) -> Lanes;
}

/// One shift's solution, and the steps that it has not yet taken in.
struct Follower {
    shift: f64,
    x: Block,
    direction: Block,
    /// ζ, and its ratio to the one before.
    scale: Lanes,
    ratio: Lanes,
    /// For each deferred step: p ← a·z + b·p, and x ← x + c·p.
    steps: Vec<[Lanes; 3]>,
    goal: Lanes,
    is_done: bool,
}

impl Follower {
    /// Follows a step of that `length` and `turn`, after one of the length `before`.
    fn follow(&mut self, length: &Lanes, turn: &Lanes, before: &Lanes) {
        let ratio = lanes(|k| {
            let memory = lane(turn, k) * quotient(lane(length, k), lane(before, k));
            (1.0 + self.shift * lane(length, k) + memory * (1.0 - lane(&self.ratio, k))).recip()
        });
        let own_turn = lanes(|k| lane(turn, k) * lane(&self.ratio, k).powi(2));
        self.steps.push([self.scale, own_turn, lanes(|k| lane(length, k) * lane(&ratio, k))]);
        // A shift far above the rest is solved at once, and its ζ must not sink into subnormals.
        let scale =
            |k| Some(lane(&self.scale, k) * lane(&ratio, k)).filter(|&scale| scale > 1e-100);
        (self.scale, self.ratio) = (lanes(|k| scale(k).unwrap_or(0.0)), ratio);
    }

    fn catch_up(&mut self, descents: &[Block]) {
        let Follower { x, direction, steps, .. } = self;
        let descents = &descents[descents.len() - steps.len()..];
        sweep(
            x.cells.len(),
            x.width,
            #[inline(always)]
            |cell, group, unused| {
                let (mut sum, mut p) = (x.cells[cell], direction.cells[cell]);
                for ([a, b, c], z) in steps.iter().zip(descents) {
                    p = Octet::default().plus(b[group], p).plus(a[group], z.cells[cell]);
                    sum = sum.plus(c[group], p);
                }
                (x.cells[cell], direction.cells[cell]) = (sum, p);
                unused
            },
        );
        steps.clear();
    }

    fn meets_goal(&self, energy: &Lanes) -> bool {
        (0..LANES).all(|k| lane(&self.scale, k).powi(2) * lane(energy, k) <= lane(&self.goal, k))
    }
}

/// A lane that is spare or solved has nothing left to divide.
fn quotient(a: f64, b: f64) -> f64 {
    if b > 0.0 { a / b } else { 0.0 }
}

/// The solutions of (M + σI)x = b for each σ ≥ 0 of `shifts`, unless `limit` steps do not reach
/// them, and the steps taken.
pub(crate) fn solve(
    equations: &mut impl Equations,
    mut residual: Block,
    shifts: &[f64],
    limit: usize,
) -> Result<(Option<Vec<Block>>, usize)> {
    let (cells, width, ones) = (residual.cells.len(), residual.width, lanes(|_| 1.0));
    let (mut direction, mut image) = (residual.zeroed(), residual.zeroed());
    let mut descents = vec![residual.zeroed(); if shifts.len() > 1 { DEFERRED_STEPS } else { 1 }];
    let follower = |&shift: &f64| Follower {
        shift,
        x: residual.zeroed(),
        direction: residual.zeroed(),
        scale: ones,
        ratio: ones,
        steps: Vec::new(),
        goal: lanes(|_| f64::INFINITY),
        is_done: false,
    };
    let mut followers = Vec::from_iter(shifts.iter().map(follower));
    let (mut length, mut previous, mut floor) = (Lanes::default(), Lanes::default(), None);
    for step in 0.. {
        let held = step % descents.len();
        let (scales, descent) = (equations.preconditioner(), &mut descents[held]);
        let energy = sweep(
            cells,
            width,
            #[inline(always)]
            |cell, group, sum| {
                let r = residual.cells[cell]
                    .zip(length[group].zip(image.cells[cell], |a, b| a * b), |r, step| r - step);
                let z = scales.map_or(r, |scales| r.zip(scales.cells[cell], |r, scale| r * scale));
                (residual.cells[cell], descent.cells[cell]) = (r, z);
                sum.plus(r, z)
            },
        );
        // A lane that has reached its rounding stands still.
        let floor: Lanes = *floor.get_or_insert(lanes(|k| 1e-40 * lane(&energy, k)));
        let energy =
            lanes(|k| if lane(&energy, k) <= lane(&floor, k) { 0.0 } else { lane(&energy, k) });
        for (shift, follower) in followers.iter_mut().enumerate().filter(|(_, one)| !one.is_done) {
            // A goal depends on the solution, so one that is met is set again.
            if follower.meets_goal(&energy) {
                follower.catch_up(&descents[..held]);
                follower.goal = equations.goal(shift, &follower.x);
                follower.is_done = follower.meets_goal(&energy);
            }
        }
        if followers.iter().all(|follower| follower.is_done) {
            return Ok((Some(followers.into_iter().map(|follower| follower.x).collect()), step));
        }
        if step >= limit || (0..LANES).any(|k| !lane(&energy, k).is_finite()) {
            return Ok((None, step));
        }
        let (turn, descent) =
            (lanes(|k| quotient(lane(&energy, k), lane(&previous, k))), &descents[held]);
        sweep(
            cells,
            width,
            #[inline(always)]
            |cell, group, unused| {
                direction.cells[cell] =
                    descent.cells[cell].plus(turn[group], direction.cells[cell]);
                unused
            },
        );
        let (curvature, before) = (equations.times(&direction, &mut image)?, length);
        (length, previous) = (lanes(|k| quotient(lane(&energy, k), lane(&curvature, k))), energy);
        for follower in followers.iter_mut().filter(|follower| !follower.is_done) {
            follower.follow(&length, &turn, &before);
            if held + 1 == descents.len() {
                follower.catch_up(&descents);
            }
        }
    }
    unreachable!("the steps end at the limit")
}
