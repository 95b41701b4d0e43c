//! The columns that a model's terms add to its features.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Centres, Spline};
use crate::data::{Features, Sparse};
use crate::design::Batch;
use crate::error::{Error, Result, same_size};
use crate::linalg::triangular::Factor;
use crate::linalg::vector::{add_scaled, dot, simd};
use crate::linalg::{Context, Mat, Threads};

/// A smooth is straight if it is within this share of its line's rise from that line.
const STRAIGHT: f64 = 0.02;

/// A term of an [`Expansion`], by the features that it is made from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Term {
    /// The bends of a curve in this feature, which itself gives the straight part.
    Smooth(usize),
    /// The products of two runs of features.
    Interaction([Range<usize>; 2]),
    /// Similarities to some of the training rows, which the expansion therefore holds.
    Kernel,
}

/// How features become a model's columns: they come first, and then those of each term.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expansion {
    pub(crate) features: usize,
    /// The features that the terms read, rising. Terms name them by their place here.
    pub(crate) used: Vec<usize>,
    pub(crate) terms: Vec<Basis>,
}

/// A feature, kept between limits so that a typo cannot reach far, and then moved and scaled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Clamped {
    pub place: usize,
    pub limits: [f64; 2],
    pub origin: f64,
    pub scale: f64,
}

/// A column that rises from a smooth's limit to the nearest training value beyond it. It takes up
/// the error of such rows, which may be typos and would bend the end of the curve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ramp {
    pub from: f64,
    pub to: f64,
}

/// One side of a product: some features, and then the bends of the first if it is smooth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Part {
    pub inputs: Vec<Clamped>,
    pub spline: Option<Spline>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(crate) enum Basis {
    Smooth { input: Clamped, knots: Spline, ramps: Vec<Ramp> },
    Interaction { parts: [Part; 2] },
    Kernel { inputs: Vec<Clamped>, centres: Centres },
}

impl Clamped {
    /// NaN and infinity pass, to be reported.
    pub fn limited(&self, row: &[f64]) -> f64 {
        let x = row[self.place];
        if x.is_finite() { x.max(self.limits[0]).min(self.limits[1]) } else { x }
    }

    pub fn at(&self, row: &[f64]) -> f64 {
        (self.limited(row) - self.origin) * self.scale
    }

    pub fn all(inputs: &[Clamped], rows: &Mat) -> Mat {
        Mat::from_fn(rows.rows(), inputs.len(), |i, j| inputs[j].at(rows.row(i)))
    }
}

impl Ramp {
    /// So far above the bends that their penalty leaves it nearly free.
    const HEIGHT: f64 = 300.0;

    fn at(&self, x: f64) -> f64 {
        Self::HEIGHT * ((x - self.from) / (self.to - self.from)).clamp(0.0, 1.0)
    }
}

impl Part {
    fn width(&self) -> usize {
        self.inputs.len() + self.spline.as_ref().map_or(0, Spline::width)
    }

    fn at(&self, row: &[f64], out: &mut Vec<f64>) {
        out.clear();
        out.extend(self.inputs.iter().map(|input| input.at(row)));
        out.resize(self.width(), 0.0);
        if let Some(spline) = &self.spline {
            // Few rows settle a product's bends in a corner, so they stay level past the knots.
            let ends = (spline.knots[0], spline.knots[spline.knots.len() - 1]);
            spline.write_at(
                row[self.inputs[0].place].clamp(ends.0, ends.1),
                &mut out[self.inputs.len()..],
            );
        }
    }
}

impl Basis {
    pub fn width(&self) -> usize {
        match self {
            Basis::Smooth { knots, ramps, .. } => knots.width() + ramps.len(),
            Basis::Interaction { parts: [a, b] } => a.width() * b.width(),
            Basis::Kernel { centres, .. } => centres.len(),
        }
    }
}

/// For a fit: kernels to multiply with, and what brings a kernel term to standard form.
pub(crate) type Fitting<'a> = Option<(&'a Context, Option<&'a Factor>)>;

impl Expansion {
    /// Each term, with its columns.
    pub fn terms(&self) -> impl Iterator<Item = (Term, Range<usize>)> {
        self.spans().map(|(basis, span)| {
            let run = |part: &Part| {
                self.used[part.inputs[0].place]..self.used[part.inputs[0].place] + part.inputs.len()
            };
            let term = match basis {
                Basis::Smooth { input, .. } => Term::Smooth(self.used[input.place]),
                Basis::Interaction { parts } => Term::Interaction(parts.each_ref().map(run)),
                Basis::Kernel { .. } => Term::Kernel,
            };
            (term, span)
        })
    }

    /// The number of features that it takes.
    pub fn features(&self) -> usize {
        self.features
    }

    /// The number of columns that it gives.
    pub fn columns(&self) -> usize {
        self.features + self.terms.iter().map(Basis::width).sum::<usize>()
    }

    fn inputs(&self) -> impl Iterator<Item = &Clamped> {
        self.terms.iter().flat_map(|basis| match basis {
            Basis::Smooth { input, .. } => std::slice::from_ref(input).iter().chain(&[]),
            Basis::Interaction { parts: [a, b] } => a.inputs.iter().chain(&b.inputs),
            Basis::Kernel { inputs, .. } => inputs.iter().chain(&[]),
        })
    }

    /// Refuses one that was read from damaged data. The other methods may panic on that.
    pub fn check(&self) -> Result<()> {
        let is_whole = |basis: &Basis| match basis {
            Basis::Smooth { .. } => true,
            Basis::Interaction { parts } => parts.iter().all(|part| !part.inputs.is_empty()),
            Basis::Kernel { inputs, centres } => {
                centres.inputs() == Some(inputs.len()) && centres.len() > 0
            }
        };
        let is_sound = self.used.iter().all(|&j| j < self.features)
            && self.inputs().all(|input| input.place < self.used.len())
            && self.terms.iter().all(is_whole);
        if is_sound { Ok(()) } else { Err(Error::Damaged { what: "expansion" }) }
    }

    /// Lets each smooth that is all but straight under `coefficients` go on as a line would, at any
    /// end that no training value lies beyond.
    pub(crate) fn released(&self, coefficients: &Mat) -> Expansion {
        let mut released = self.clone();
        for (basis, (_, span)) in released.terms.iter_mut().zip(self.spans()) {
            let Basis::Smooth { input, knots: spline, ramps } = basis else { continue };
            let (knots, mut bends) = (&spline.knots, vec![0.0; spline.width()]);
            let reach = STRAIGHT * (knots[knots.len() - 1] - knots[0]);
            let is_straight = knots.iter().all(|&x| {
                spline.write_at(x, &mut bends);
                coefficients.iter_rows().all(|beta| {
                    let bend = dot(&bends, &beta[span.start..][..bends.len()]);
                    bend.abs() <= reach * beta[self.used[input.place]].abs()
                })
            });
            for (limit, end) in input.limits.iter_mut().zip([f64::MIN, f64::MAX]) {
                if is_straight && ramps.iter().all(|ramp| ramp.from != *limit) {
                    *limit = end;
                }
            }
        }
        released
    }

    pub(crate) fn spans(&self) -> impl Iterator<Item = (&Basis, Range<usize>)> {
        self.terms.iter().scan(self.features, |end, basis| {
            *end += basis.width();
            Some((basis, *end - basis.width()..*end))
        })
    }

    /// Adds the terms' columns to the end of each row of `out`, which has zeros there. `rows` has the
    /// features that are used.
    pub(crate) fn fill(&self, fitting: Fitting<'_>, rows: &Mat, out: &mut [f64]) {
        let (width, mut sides) = (out.len() / rows.rows(), [Vec::new(), Vec::new()]);
        let columns = self.columns();
        for (basis, span) in self.spans() {
            let own = span.start + width - columns..span.end + width - columns;
            let pairs =
                rows.iter_rows().zip(out.chunks_mut(width).map(|out| &mut out[own.clone()]));
            match basis {
                Basis::Smooth { input, knots, ramps } => simd(
                    #[inline(always)]
                    || {
                        for (row, out) in pairs {
                            let (bends, far) = out.split_at_mut(knots.width());
                            knots.write_at(input.limited(row), bends);
                            far.iter_mut()
                                .zip(ramps)
                                .for_each(|(out, ramp)| *out = ramp.at(row[input.place]));
                        }
                    },
                ),
                Basis::Interaction { parts } => pairs.for_each(|(row, out)| {
                    parts.iter().zip(&mut sides).for_each(|(part, side)| part.at(row, side));
                    let blocks = out.chunks_mut(sides[1].len()).zip(&sides[0]);
                    blocks.for_each(|(out, &factor)| add_scaled(out, factor, &sides[1]));
                }),
                Basis::Kernel { inputs, centres } => {
                    let mut similar = Mat::zeros(rows.rows(), centres.len());
                    let backend = fitting.map(|(context, _)| &*context.backend);
                    centres.fill(
                        backend,
                        Clamped::all(inputs, rows).view(),
                        similar.as_mut_slice(),
                    );
                    if let Some((context, Some(whitener))) = fitting {
                        whitener.whiten(&context.serial(), &mut similar);
                    }
                    // A column of nothing but these would be too small to square.
                    let tiny = similar.as_mut_slice().iter_mut();
                    tiny.for_each(|value| *value = if value.abs() < 1e-60 { 0.0 } else { *value });
                    pairs
                        .zip(similar.iter_rows())
                        .for_each(|((_, out), row)| out.copy_from_slice(row));
                }
            }
        }
    }

    /// The model's columns. A smooth feature is itself kept within its limits.
    pub(crate) fn apply(
        &self,
        threads: &Threads,
        fitting: Fitting<'_>,
        x: &Features<'_>,
    ) -> Result<Batch> {
        same_size("features, as in the fit", self.features, x.cols())?;
        let smooths = Vec::from_iter(self.terms.iter().filter_map(|basis| match basis {
            Basis::Smooth { input, .. } => Some((self.used[input.place], input)),
            _ => None,
        }));
        // Sparse rows get a dense panel of just the smooth features and the new columns.
        let lead = if matches!(x, Features::Dense(_)) { self.features } else { smooths.len() };
        let width = lead + self.columns() - self.features;
        let out = threads.make_rows((x.rows(), width), width, |range, out| {
            let used = match x {
                Features::Dense(_) => {
                    let all = x.copy_rows(range);
                    out.chunks_mut(width)
                        .zip(all.iter_rows())
                        .for_each(|(out, row)| out[..lead].copy_from_slice(row));
                    all.pick_columns(&self.used)
                }
                _ => Mat::from_fn(range.len(), self.used.len(), |i, k| {
                    x.get(range.start + i, self.used[k])
                }),
            };
            for (out, row) in out.chunks_mut(width).zip(used.iter_rows()) {
                for (k, &(j, input)) in smooths.iter().enumerate() {
                    out[if matches!(x, Features::Dense(_)) { j } else { k }] = input.limited(row);
                }
            }
            self.fill(fitting, &used, out);
        })?;
        let Features::Sparse(x) = x else { return Ok(Batch::dense(out)) };
        let columns = Vec::from_iter(
            smooths.iter().map(|smooth| smooth.0).chain(self.features..self.columns()),
        );
        Ok(Batch::sparse(Sparse::from_rows(x.rows(), self.columns(), |i, row| {
            row.extend(x.entries(i).filter(|cell| !columns[..lead].contains(&cell.0)));
            row.extend(
                columns
                    .iter()
                    .copied()
                    .zip(out.row(i).iter().copied())
                    .filter(|cell| cell.1 != 0.0),
            );
        })))
    }
}
