//! A natural cubic spline's bends, in standard form: ‖β‖² is a multiple of ∫f″².
//!
//! With second derivatives γ at the inner knots, ∫f″² = γᵀRγ for a tridiagonal R = LLᵀ. Column l of
//! the basis has γ = L⁻ᵀeₗ, and no least-squares line through its values at the knots.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::linalg::Mat;
use crate::linalg::vector::{dot, norm};

const MAX_KNOTS: usize = 100;
const LANES: usize = 4;

/// The knots decide all else, so only they are saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>", into = "Vec<f64>")]
pub(crate) struct Spline {
    pub knots: Vec<f64>,
    /// The columns' values and second derivatives, a few columns at a time, knot after knot. The
    /// knots span 1 here.
    table: Vec<[[f64; LANES]; 2]>,
}

impl TryFrom<Vec<f64>> for Spline {
    type Error = Error;

    fn try_from(knots: Vec<f64>) -> Result<Spline> {
        let (count, damaged) = (knots.len(), Error::Damaged { what: "spline" });
        if !(3..=MAX_KNOTS).contains(&count) || !knots.is_sorted_by(|a, b| a < b) {
            return Err(damaged);
        }
        let span = knots[count - 1] - knots[0];
        let gaps = Vec::from_iter(knots.windows(2).map(|pair| (pair[1] - pair[0]) / span));
        // The diagonal of L, and the entry to the left of each.
        let (mut diagonal, mut left) = (vec![1.0; count - 1], vec![0.0; count]);
        for k in 1..count - 1 {
            left[k] = if k > 1 { gaps[k - 1] / 6.0 / diagonal[k - 1] } else { 0.0 };
            diagonal[k] = ((gaps[k - 1] + gaps[k]) / 3.0 - left[k] * left[k]).sqrt();
        }
        let mean = knots.iter().map(|knot| (knot - knots[0]) / span).sum::<f64>() / count as f64;
        let line = Vec::from_iter(knots.iter().map(|knot| (knot - knots[0]) / span - mean));
        let (mut values, mut curvatures) = (Mat::zeros(0, count), Mat::zeros(0, count));
        for l in 1..count - 1 {
            let (mut f, mut bends, mut slope) = (vec![0.0; count], vec![0.0; count], 0.0);
            for k in (1..=l).rev() {
                bends[k] = (f64::from(k == l) - left[k + 1] * bends[k + 1]) / diagonal[k];
            }
            // The slopes of neighbouring chords differ by (Rγ)ₖ.
            for k in 1..count - 1 {
                let sides = gaps[k - 1] * bends[k - 1] + gaps[k] * bends[k + 1];
                slope += (sides + 2.0 * (gaps[k - 1] + gaps[k]) * bends[k]) / 6.0;
                f[k + 1] = f[k] + slope * gaps[k];
            }
            let (level, tilt) =
                (f.iter().sum::<f64>() / count as f64, dot(&f, &line) / dot(&line, &line));
            f.iter_mut().zip(&line).for_each(|(f, x)| *f -= level + tilt * x);
            values.push_row(&f);
            curvatures.push_row(&bends);
        }
        // The columns' variances over the knots then sum to 1.
        let factor = (count as f64).sqrt() / norm(values.as_slice());
        let lanes = |all: &Mat, k: usize, first: usize| {
            std::array::from_fn(|l| {
                if first + l < all.rows() { factor * all[(first + l, k)] } else { 0.0 }
            })
        };
        let places = (0..count).flat_map(|k| (0..count - 2).step_by(LANES).map(move |l| (k, l)));
        let table =
            Vec::from_iter(places.map(|(k, l)| [&values, &curvatures].map(|all| lanes(all, k, l))));
        let is_sound = table.as_flattened().as_flattened().iter().all(|x| x.is_finite());
        is_sound.then_some(Spline { knots, table }).ok_or(damaged)
    }
}

impl From<Spline> for Vec<f64> {
    fn from(spline: Spline) -> Self {
        spline.knots
    }
}

impl Spline {
    pub fn width(&self) -> usize {
        self.knots.len() - 2
    }

    /// Writes the basis at `x` to `out`. Past the outer knots it goes straight on.
    #[inline(always)]
    pub fn write_at(&self, x: f64, out: &mut [f64]) {
        let (knots, last) = (&self.knots, self.knots.len() - 1);
        let k = knots[1..last].partition_point(|&knot| knot < x);
        let gap = knots[k + 1] - knots[k];
        let share = (x - knots[k]) / gap;
        let bend = (gap / (knots[last] - knots[0])).powi(2) / 6.0;
        let [a, b] = [1.0 - share, share];
        let [c, d] = [bend * (a.max(0.0).powi(3) - a), bend * (b.max(0.0).powi(3) - b)];
        let runs = self.width().div_ceil(LANES);
        let (left, right) = self.table[k * runs..][..2 * runs].split_at(runs);
        let at = |run: usize, l: usize| {
            let (left, right) = (&left[run], &right[run]);
            (a * left[0][l] + c * left[1][l]) + (b * right[0][l] + d * right[1][l])
        };
        let (whole, rest) = out.as_chunks_mut::<LANES>();
        for (run, out) in whole.iter_mut().enumerate() {
            *out = [at(run, 0), at(run, 1), at(run, 2), at(run, 3)];
        }
        for (l, out) in (0..LANES - 1).zip(rest) {
            *out = at(runs - 1, l);
        }
    }
}
