//! The options that say what to fit, and how.

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args, ValueEnum};
use ridge::solver::Cg;
use ridge::{Grid, Penalty, Ridge};

use super::values::{self, Names, Penalties};
use crate::failure::Usage;

#[derive(Args)]
#[command(next_help_heading = "Penalty")]
#[command(group = ArgGroup::new("fixed").conflicts_with_all(
    ["select", "alphas", "lambdas", "one_se", "score", "alpha_per_target", "learn_penalties", "penalty_group"]
))]
pub struct PenaltyArgs {
    /// Minimise the sum of squared errors + α‖β‖², as scikit-learn does
    #[arg(long, group = "fixed", allow_negative_numbers = true, value_parser = values::non_negative)]
    alpha: Option<f64>,

    /// Minimise the mean squared error + λ‖β‖², so that α = nλ
    #[arg(long, group = "fixed", allow_negative_numbers = true, value_parser = values::non_negative)]
    lambda: Option<f64>,

    /// Minimise the error subject to ‖β‖ ≤ C, in the penalty's own norm
    #[arg(long, value_name = "C", group = "fixed", allow_negative_numbers = true, value_parser = values::positive)]
    max_norm: Option<f64>,

    /// Shrink to this many effective degrees of freedom
    #[arg(long, group = "fixed", allow_negative_numbers = true, value_parser = values::non_negative)]
    df: Option<f64>,

    /// The variance τ² of a Gaussian prior on the coefficients, so that α = σ²/τ²
    #[arg(long, value_name = "TAU2", group = "fixed", requires = "noise_variance", value_parser = values::positive)]
    prior_variance: Option<f64>,

    /// The variance σ² of the noise, for --prior-variance
    #[arg(long, value_name = "SIGMA2", requires = "prior_variance", value_parser = values::positive)]
    pub noise_variance: Option<f64>,

    /// How to choose the penalty [default: loo; evidence for learned penalties; kfold with --folds, --groups or bounds]
    #[arg(long, value_name = "CRITERION")]
    select: Option<Select>,

    /// The number of folds or forward splits [default: 5]
    #[arg(long, value_name = "K", value_parser = values::at_least::<2>)]
    pub folds: Option<usize>,

    /// The column that names rows which must stay in one fold
    #[arg(long, value_name = "COLUMN")]
    pub groups: Option<String>,

    /// The seed that shuffles rows into folds
    #[arg(long, default_value_t = 0)]
    pub seed: u64,

    /// Take the largest penalty that scores within one standard error of the best
    #[arg(long)]
    pub one_se: bool,

    /// What held-out rows are scored by [default: mse]
    #[arg(long)]
    pub score: Option<Score>,

    /// Choose a penalty for each target, not one for all
    #[arg(long)]
    pub alpha_per_target: bool,

    /// Learn a penalty for each category, named group and --ordered run, and one for the other columns
    #[arg(long, conflicts_with_all = ["alphas", "lambdas", "one_se"])]
    learn_penalties: bool,

    /// These columns share a learned penalty. Repeat it for more groups
    #[arg(long, value_name = "NAME=COLUMNS", conflicts_with_all = ["alphas", "lambdas", "one_se"], value_parser = values::group)]
    pub penalty_group: Vec<(String, Names)>,

    #[command(flatten)]
    pub grid: GridArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Select {
    /// Exact leave-one-out
    Loo,
    /// Generalised cross-validation
    Gcv,
    /// Shuffled or grouped folds
    Kfold,
    /// For rows in time order: train on the past only
    Forward,
    /// The Bayesian marginal likelihood
    Evidence,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Score {
    Mse,
    Mae,
    R2,
    Accuracy,
    Correlation,
}

impl PenaltyArgs {
    /// The penalty, if it was given.
    pub fn fixed(&self) -> Option<Penalty> {
        let prior =
            |(noise_variance, prior_variance)| Penalty::Prior { noise_variance, prior_variance };
        (self.alpha.map(Penalty::Alpha))
            .or(self.lambda.map(Penalty::Lambda))
            .or(self.max_norm.map(Penalty::MaxNorm))
            .or(self.df.map(Penalty::Df))
            .or(self.noise_variance.zip(self.prior_variance).map(prior))
    }

    pub fn learns(&self) -> bool {
        self.learn_penalties || !self.penalty_group.is_empty()
    }

    /// The criterion that the options ask for or imply.
    pub fn select(&self) -> Option<Select> {
        self.select.or((self.folds.is_some() || self.groups.is_some()).then_some(Select::Kfold))
    }

    /// The penalties to try. A fixed one is a grid of one, so that folds can score it.
    pub fn candidates(&self) -> Grid {
        let single = self.alpha.map(|alpha| Grid::alphas([alpha]));
        single
            .or(self.lambda.map(|lambda| Grid::lambdas([lambda])))
            .unwrap_or_else(|| self.grid.grid())
    }

    pub fn score(&self) -> ridge::Score {
        match self.score.unwrap_or(Score::Mse) {
            Score::Mse => ridge::Score::Mse,
            Score::Mae => ridge::Score::Mae,
            Score::R2 => ridge::Score::R2,
            Score::Accuracy => ridge::Score::Accuracy,
            Score::Correlation => ridge::Score::Correlation,
        }
    }

    /// Refuses options that contradict each other in ways that clap cannot see.
    pub fn check(&self) -> Result<()> {
        let select = self.select();
        let splits = matches!(select, Some(Select::Kfold | Select::Forward));
        let from_rows = !matches!(select, Some(Select::Gcv | Select::Evidence));
        let plain = self.alpha.or(self.lambda).is_some() || self.fixed().is_none();
        for (holds, problem) in [
            (
                !self.alpha_per_target || self.score != Some(Score::Accuracy),
                "accuracy belongs to all classes together, so it cannot go with --alpha-per-target",
            ),
            (
                self.folds.is_none() || splits,
                "--folds goes with --select kfold or --select forward",
            ),
            (
                self.groups.is_none() || select == Some(Select::Kfold),
                "--groups goes with --select kfold",
            ),
            (
                plain || !splits,
                "--folds and --groups can score --alpha or --lambda, but no other fixed penalty",
            ),
            (
                from_rows || !self.one_se,
                "--one-se needs held-out rows: --select loo, kfold or forward",
            ),
            (
                from_rows || self.score.is_none_or(|score| score == Score::Mse),
                "--score needs held-out rows: --select loo, kfold or forward",
            ),
        ] {
            ensure!(holds, Usage(problem.into()));
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Penalty")]
pub struct GridArgs {
    /// The values of α to try: a list, or LO:HI[:COUNT], log-spaced [default: enough to hold the best]
    #[arg(long, value_name = "GRID", conflicts_with = "lambdas", allow_hyphen_values = true, value_parser = values::penalties)]
    alphas: Option<Penalties>,

    /// The same, as values of λ
    #[arg(long, value_name = "GRID", allow_hyphen_values = true, value_parser = values::penalties)]
    lambdas: Option<Penalties>,
}

impl GridArgs {
    pub fn grid(&self) -> Grid {
        match (self.alphas.clone(), self.lambdas.clone()) {
            (Some(Penalties::List(values)), _) => Grid::alphas(values),
            (Some(Penalties::Range { low, high, count }), _) => Grid::alpha_range(low, high, count),
            (_, Some(Penalties::List(values))) => Grid::lambdas(values),
            (_, Some(Penalties::Range { low, high, count })) => {
                Grid::lambda_range(low, high, count)
            }
            (None, None) => Grid::auto(),
        }
    }

    /// The option that gave the grid, if one did.
    pub fn option(&self) -> Option<&'static str> {
        self.alphas.as_ref().map(|_| "--alphas").or(self.lambdas.as_ref().map(|_| "--lambdas"))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelArgs {
    /// Whether there is an intercept, and whether it shrinks
    #[arg(long, value_name = "MODE", default_value = "free", value_parser = ["free", "penalized", "none"])]
    pub intercept: String,

    /// Penalise the coefficients in the data's own units, not per standard deviation
    #[arg(long)]
    no_standardize: bool,

    /// Penalise per standard deviation even in a sparse svmlight file, where the default is not to
    #[arg(long, conflicts_with = "no_standardize")]
    standardize: bool,

    /// Allow no negative coefficient
    #[arg(long, conflicts_with_all = ["solver", "tolerance", "max_iterations"])]
    pub positive: bool,

    /// Keep coefficients within limits, of which either may be empty: tv=0: or price=:0. Repeatable
    #[arg(long, value_name = "COLUMNS=LO:HI", conflicts_with_all = ["solver", "tolerance", "max_iterations"], value_parser = values::bounds)]
    pub bounds: Vec<(Names, (f64, f64))>,

    /// Shrink coefficients toward this value, in the data's own units, and not toward 0. Repeatable
    #[arg(long, value_name = "COLUMNS=VALUE", value_parser = values::prior)]
    pub prior: Vec<(Names, f64)>,

    /// Penalise the differences between neighbouring columns, as for spectra and lags: per standard deviation, unless --no-standardize. Repeatable
    #[arg(long, value_name = "COLUMNS", conflicts_with = "poly", value_parser = values::names)]
    pub ordered: Vec<Names>,

    /// The linear-algebra library
    #[arg(long, default_value = "faer", value_parser = ["faer", "nalgebra", "ndarray"])]
    backend: String,

    /// The method. auto takes the fastest that is accurate; cg is conjugate gradients
    #[arg(long, default_value = "auto", value_parser = ["auto", "cholesky", "eigen", "qr", "svd", "cg"])]
    solver: String,

    /// The relative residual at which --solver cg stops [default: 1e-10]
    #[arg(long, value_parser = values::positive)]
    tolerance: Option<f64>,

    /// The most iterations that --solver cg may take
    #[arg(long, value_name = "N", value_parser = values::at_least::<1>)]
    max_iterations: Option<usize>,
}

impl ModelArgs {
    /// Whether to standardise, if the options say.
    pub fn standardize(&self) -> Option<bool> {
        (self.standardize || self.no_standardize).then_some(self.standardize)
    }

    pub fn is_bounded(&self) -> bool {
        self.positive || !self.bounds.is_empty()
    }

    /// A fit with these settings, which chooses its own penalty.
    pub fn ridge(&self) -> Result<Ridge> {
        let iterative = self.solver == "cg";
        let tuned = self.tolerance.is_some() || self.max_iterations.is_some();
        ensure!(
            iterative || !tuned,
            Usage("--tolerance and --max-iterations go with --solver cg".into())
        );
        let intercept = match self.intercept.as_str() {
            "penalized" => ridge::Intercept::Penalized,
            "none" => ridge::Intercept::None,
            _ => ridge::Intercept::Free,
        };
        let backend = ridge::backend_named(&self.backend).expect("the command has every backend");
        let ridge = Ridge::auto().intercept(intercept).backend(backend);
        Ok(if iterative {
            let tolerance = self.tolerance.unwrap_or(Cg::default().tolerance);
            ridge.solver(Cg { tolerance, max_iterations: self.max_iterations })
        } else {
            ridge
                .solver(ridge::solver::named(&self.solver).expect("clap admits only known solvers"))
        })
    }
}
