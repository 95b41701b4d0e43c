//! A natural cubic spline's bends, in standard form: ‖β‖² is a multiple of ∫f″².
//!
//! With second derivatives γ at the inner knots, ∫f″² = γᵀRγ for a tridiagonal R = LLᵀ. Column l of
//! the basis has γ = L⁻ᵀeₗ, and no least-squares line through its values at the knots.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, dot, norm, scale};

const MAX_KNOTS: usize = 100;

/// The knots decide all else, so only they are saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>", into = "Vec<f64>")]
pub(crate) struct Spline {
    pub knots: Vec<f64>,
    /// Each column's values and second derivatives, a row for each knot. The knots span 1 here.
    values: Mat,
    curvatures: Mat,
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
        scale(values.as_mut_slice(), factor);
        scale(curvatures.as_mut_slice(), factor);
        let (values, curvatures) = (values.transposed(), curvatures.transposed());
        let is_sound = values.is_finite() && curvatures.is_finite();
        is_sound.then_some(Spline { knots, values, curvatures }).ok_or(damaged)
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

    /// Adds the basis at `x` to `out`. Past the outer knots it stays as it is there.
    #[inline(always)]
    pub fn add_at(&self, x: f64, out: &mut [f64]) {
        let (knots, last) = (&self.knots, self.knots.len() - 1);
        let k = knots[1..last].iter().filter(|&&knot| knot < x).count();
        let gap = knots[k + 1] - knots[k];
        let share = ((x - knots[k]) / gap).clamp(0.0, 1.0);
        let bend = (gap / (knots[last] - knots[0])).powi(2) / 6.0;
        for (k, share) in [(k, 1.0 - share), (k + 1, share)] {
            add_scaled(out, share, self.values.row(k));
            add_scaled(out, bend * share * (share * share - 1.0), self.curvatures.row(k));
        }
    }
}
