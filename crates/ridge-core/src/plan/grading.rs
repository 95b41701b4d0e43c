//! The columns' sizes against their penalties, which decide what a factorisation can resolve.

use super::limits::{DOMINANT, max_border};
use crate::linalg::vector::{largest, smallest};
use crate::summary::Shape;

/// How the columns that vary compare, by their grades ‖xⱼ‖²/aⱼ.
#[derive(Clone, Debug, Default)]
pub(crate) struct Grading {
    pub varying: usize,
    /// Whether every column, constant or not, has a penalty.
    pub all_penalised: bool,
    /// The greatest grade over the least.
    pub spread: f64,
    /// The greatest grade over a typical eigenvalue, if there is a border.
    pub dominance: f64,
    /// The unpenalised and dominant columns, if they are few.
    pub border: Vec<usize>,
    /// The greatest grade among the dominant columns that the border had no room for.
    overflow: f64,
}

impl Grading {
    /// `grades` has 0 for a column that is constant or left out.
    pub fn new(shape: Shape, grades: &[f64], all_penalised: bool) -> Grading {
        let mut varying: Vec<f64> = grades.iter().copied().filter(|&grade| grade > 0.0).collect();
        let (count, top) = (varying.len(), largest(varying.iter().copied()));
        let spread = if top.is_finite() { top / smallest(varying.iter().copied()) } else { top };
        let mut grading = Grading { varying: count, all_penalised, spread, ..Grading::default() };
        let share = (count as f64 / shape.side() as f64).max(1.0);
        if spread > DOMINANT * share {
            let typical =
                share * *varying.select_nth_unstable_by((count - 1) / 2, f64::total_cmp).1;
            let mut border =
                Vec::from_iter((0..grades.len()).filter(|&j| grades[j] >= DOMINANT * typical));
            border.sort_by(|&a, &b| grades[b].total_cmp(&grades[a]));
            // Half of the unpenalised columns would be worse than none.
            let most = max_border(shape);
            grading.overflow = border.get(most).map_or(0.0, |&j| grades[j]);
            border.truncate(if border.get(most).is_some_and(|&j| grades[j].is_infinite()) {
                0
            } else {
                most
            });
            border.sort_unstable();
            (grading.border, grading.dominance) = (border, top / typical);
        }
        grading
    }

    /// That of the penalised columns of wide data, if the others are few enough to project out.
    pub fn projected(shape: Shape, grades: &[f64]) -> Option<Grading> {
        let free = grades.iter().filter(|grade| grade.is_infinite()).count();
        let penalised = || grades.iter().map(|&grade| if grade.is_finite() { grade } else { 0.0 });
        (shape.wide && 2 * free + 2 < shape.rows)
            .then(|| Grading::new(shape, &Vec::from_iter(penalised()), true))
    }

    /// The border for an iteration. A column there adds to the cost of every step, and saves none
    /// while others about as large are left outside.
    pub fn iterative_border(shape: Shape, grades: &[f64]) -> Vec<usize> {
        let Grading { mut border, overflow, .. } = Grading::new(shape, grades, false);
        border.retain(|&j| grades[j] > DOMINANT * overflow);
        border
    }
}
