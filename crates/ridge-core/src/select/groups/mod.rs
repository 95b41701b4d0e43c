//! A penalty for each group of columns: Σₖ αₖ βᵀAₖβ, where Aₖ is the group's part of A.

mod compress;
mod evidence;
mod grouping;
mod held_out;

pub(crate) use self::compress::Compressed;
pub(crate) use self::evidence::Evidence;
pub(crate) use self::grouping::Grouping;
pub(crate) use self::held_out::minimise_held_out;
use crate::error::Result;
use crate::linalg::Mat;
use crate::linalg::vector::order_by;
use crate::solve::Problem;

/// The penalties that were learned. Each matrix has a row for each target and a column for each group.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GroupPenalties {
    /// What chose them: `evidence`, `loo`, `gcv`, `kfold` or `forward`.
    pub criterion: &'static str,
    /// αₖ. For a group with no signal it is so large that the group has no effect.
    pub alphas: Mat,
    /// The effective degrees of freedom, without regard to any bounds. This and the variances are
    /// NaN for data that is too large in both directions for the evidence.
    pub df: Mat,
    /// τₖ² = σ²/αₖ, in the prior βⱼ ~ N(0, τₖ²/aⱼ).
    pub prior_variances: Mat,
    /// σ² for each target, for a row of average weight.
    pub noise_variances: Vec<f64>,
}

impl GroupPenalties {
    /// `noise` is σ² for a row of weight 1.
    fn new(
        problem: &Problem<'_>,
        criterion: &'static str,
        alphas: Mat,
        df: Mat,
        noise: &[f64],
    ) -> Self {
        let moments = &problem.summary().moments;
        GroupPenalties {
            criterion,
            prior_variances: Mat::from_fn(df.rows(), df.cols(), |t, k| noise[t] / alphas[(t, k)]),
            noise_variances: noise
                .iter()
                .map(|v| v * moments.count as f64 / moments.weight)
                .collect(),
            alphas,
            df,
        }
    }

    /// Where only the penalties are known.
    pub(crate) fn bare(problem: &Problem<'_>, criterion: &'static str, alphas: Mat) -> Self {
        let df = Mat::from_fn(alphas.rows(), alphas.cols(), |_, _| f64::NAN);
        Self::new(problem, criterion, alphas, df, &vec![f64::NAN; problem.shape().targets])
    }

    /// All the columns as one group, at the evidence's α for each target.
    pub(crate) fn single(problem: &Problem<'_>, alphas: &[f64]) -> Result<Self> {
        let (mut df, mut noise) = (Mat::zeros(0, 1), Vec::new());
        for (target, &alpha) in alphas.iter().enumerate() {
            let at = problem.scoring_spectrum(alpha)?.at(alpha);
            df.push_row(&[at.df()]);
            noise.push(at.likeliest_noise(target));
        }
        Ok(Self::new(problem, "evidence", Mat::from_fn(df.rows(), 1, |t, _| alphas[t]), df, &noise))
    }

    /// Each distinct row of `alphas`, with the targets that have it.
    pub(crate) fn sets(alphas: &Mat) -> Vec<(&[f64], Vec<usize>)> {
        let bits = |target: usize| alphas.row(target).iter().map(|alpha| alpha.to_bits());
        let targets = order_by(alphas.rows(), &|a, b| bits(a).cmp(bits(b)));
        let runs = targets.chunk_by(|&a, &b| alphas.row(a) == alphas.row(b));
        runs.map(|run| (alphas.row(run[0]), run.to_vec())).collect()
    }
}
