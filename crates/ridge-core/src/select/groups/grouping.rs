//! Which group each column is in, and the range over which each group's α matters.

use crate::cause::Missing;
use crate::error::{Error, Result};
use crate::objective::{Form, Intercept, Objective};

/// At this many times its trace, a group keeps at most a millionth of a degree of freedom.
const CAP: f64 = 1e6;
/// A column counts toward what is typical with at most this many times the median grade.
const TRACE_CLIP: f64 = 100.0;

pub(crate) struct Grouping {
    /// `None` for an unpenalised column that the caller put in no group.
    pub of_column: Vec<Option<usize>>,
    pub count: usize,
}

/// The sizes of a group's grades, ‖xⱼ‖²/aⱼ. All are 0 if it has no penalised column that X sees.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub least: f64,
    pub median: f64,
    /// Their sum, with dominant ones cut down.
    pub trace: f64,
    pub cap: f64,
}

impl Grouping {
    /// The penalised columns that are in none of the `groups` make a last one. The form must have
    /// been checked.
    pub fn new(groups: &[Vec<usize>], features: usize, form: &Form) -> Result<Grouping> {
        if form.intercept == Intercept::Penalized {
            let what =
                "a penalised intercept belongs to no group, so its penalty cannot be learned";
            return Err(Error::Conflict { what, remedy: "leave the intercept free" });
        }
        let mut of_column = vec![None; features];
        for (second, columns) in groups.iter().enumerate() {
            for &column in columns {
                let slot = of_column.get_mut(column).ok_or_else(|| {
                    let name = format!("a column of penalty group {second}");
                    Error::parameter(name, column as f64, format!("below {features}, the features"))
                })?;
                if let Some(first) = slot.replace(second).filter(|&first| first != second) {
                    return Err(Error::Overlap { column, first, second });
                }
            }
        }
        let mut count = groups.len();
        let is_penalised = |j: usize| form.factors.as_ref().is_none_or(|factors| factors[j] > 0.0);
        for j in (0..features).filter(|&j| is_penalised(j)) {
            count = count.max(*of_column[j].get_or_insert(groups.len()) + 1);
        }
        if count == 0 {
            return Err(Error::Empty { what: Missing::Groups });
        }
        let crosses = |&(i, j): &(usize, usize)| {
            is_penalised(i) && is_penalised(j) && of_column[i] != of_column[j]
        };
        match form.matrix.iter().flat_map(|matrix| matrix.links()).find(crosses) {
            Some((first, second)) => Err(Error::Tied { first, second }),
            None => Ok(Grouping { of_column, count }),
        }
    }

    /// `form` with these `alphas`.
    pub fn apply(&self, form: &Form, alphas: &[f64]) -> Form {
        let learned = self.of_column.iter().map(|group| group.map_or(1.0, |k| alphas[k]));
        Form { learned: Some(learned.collect()), ..form.clone() }
    }

    /// The sum of `values` over each group's columns.
    pub(super) fn sums(&self, values: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.count];
        for (group, value) in self.of_column.iter().zip(values) {
            group.iter().for_each(|&k| sums[k] += value);
        }
        sums
    }

    pub(super) fn spans(&self, objective: &Objective<'_>) -> Vec<Span> {
        let (summary, mut grades) = (&objective.summary, vec![Vec::new(); self.count]);
        let level =
            if objective.intercept == Intercept::Free { 0.0 } else { summary.moments.weight };
        let mut caps = vec![0.0; self.count];
        for (j, (&a, &square)) in objective.penalties.iter().zip(summary.squares()).enumerate() {
            let whole = square + level * summary.means[j].powi(2);
            if let Some(k) = self.of_column[j].filter(|_| a > 0.0 && whole > 0.0) {
                grades[k].push(if square > 0.0 { square } else { whole } / a);
                caps[k] += CAP * whole / a;
            }
        }
        let span = |(mut grades, cap): (Vec<f64>, f64)| {
            grades.sort_unstable_by(f64::total_cmp);
            let Some(&median) = grades.get(grades.len().saturating_sub(1) / 2) else {
                return Span::default();
            };
            let trace = grades.iter().map(|grade| grade.min(TRACE_CLIP * median)).sum();
            Span { least: grades[0], median, trace, cap: cap.min(1e300) }
        };
        grades.into_iter().zip(caps).map(span).collect()
    }
}

impl Span {
    /// Keeps α where it makes a difference that `f64` can show, given the number of `rows`. For a
    /// group that has no effect it is 1.
    pub fn clamp(&self, alpha: f64, rows: usize) -> f64 {
        // With as many columns as rows every eigenvalue is large, and α → 0 may be the best.
        let floor = if self.trace >= self.median * rows as f64 / 4.0 {
            1e-9 * self.trace / rows as f64
        } else {
            1e-16 * self.least
        };
        if self.cap > 0.0 { alpha.max(floor).min(self.cap) } else { 1.0 }
    }
}
