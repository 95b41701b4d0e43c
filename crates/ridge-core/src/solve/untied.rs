//! Bounds are on the caller's coefficients, which the standard form of a penalty matrix mixes. So
//! they are solved on the caller's columns, with the penalty as further rows of R.

use super::{Case, Problem, Solution};
use crate::error::{Result, within_limit};
use crate::linalg::Mat;
use crate::objective::Objective;
use crate::plan::Purpose;
use crate::summary::{MAX_SIDE, Products, Summary};

impl Problem<'_> {
    /// Runs `solve` on a problem whose coefficients are the caller's less their prior means.
    pub(super) fn solve_untied(
        &self,
        case: Case,
        solve: &mut impl FnMut(&Problem<'_>, Case) -> Result<Solution>,
    ) -> Result<Solution> {
        let standard = self.objective.standard.as_ref();
        let Some(standard) = standard.filter(|standard| !standard.linked().is_empty()) else {
            return solve(self, case);
        };
        let (p, linked) = (self.shape().features, standard.linked());
        let what = "the features under both bounds and a penalty matrix";
        within_limit(what, p, MAX_SIDE, "use fewer features")?;
        let mut moments =
            self.moments_of(case.target, &vec![0.0; p], &Vec::from_iter(0..p), true)?;
        let (mut penalties, Products::Root(root)) =
            (self.penalties().to_vec(), &mut moments.products)
        else {
            unreachable!("R was asked for")
        };
        for &j in linked {
            let mut row = vec![0.0; p + 1];
            row[j] = (case.alpha * std::mem::take(&mut penalties[j])).sqrt();
            root.rows.push_row(&row);
        }
        let centre = &mut moments.centre;
        let mut means = Mat::from_rows(p + 1, [&centre.origin, &centre.offset]);
        standard.recover(&mut means);
        standard.recover(&mut root.rows);
        (centre.origin, centre.offset) = (means.row(0).to_vec(), means.row(1).to_vec());
        root.compress(&self.summary().context)?;
        let squares = root.rows.column_squares();
        linked.iter().for_each(|&j| moments.squares[j] = squares[j]);
        moments.count += linked.len();

        let summary = Summary::new(&self.summary().context, None, moments)?.into();
        let objective =
            Objective { summary, intercept: self.objective.intercept, penalties, standard: None };
        let solution =
            solve(&Problem::new(objective, Purpose::OneFit), Case { target: 0, ..case })?;
        let mut coefficients = Mat::from_rows(p, [&solution.coefficients]);
        standard.contract(&mut coefficients);
        Ok(Solution { coefficients: coefficients.into_vec(), ..solution })
    }
}
