//! The options that say what to fit, and how.

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args, ValueEnum};
use ridge::solver::Cg;
use ridge::{Grid, Intercept, Penalty, Ridge, Score};
use ridge_model::{Kernel, Options};

use super::TableArgs;
use super::values::{self, Names, Penalties, joined};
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
    noise_variance: Option<f64>,

    /// How to choose the penalty [default: loo; evidence for learned penalties; kfold with --folds, --groups or bounds]
    #[arg(long, value_name = "CRITERION")]
    select: Option<Select>,

    /// The number of folds or forward splits [default: 5]
    #[arg(long, value_name = "K", value_parser = values::at_least::<2>)]
    folds: Option<usize>,

    /// The column that names rows which must stay in one fold
    #[arg(long, value_name = "COLUMN")]
    groups: Option<String>,

    /// The seed that shuffles rows into folds
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// Take the largest penalty that scores within one standard error of the best
    #[arg(long)]
    one_se: bool,

    /// What held-out rows are scored by [default: mse]
    #[arg(long, value_parser = values::one_of::<Score>(&["mse", "mae", "r2", "accuracy", "correlation"]))]
    score: Option<Score>,

    /// Choose a penalty for each target, not one for all
    #[arg(long)]
    alpha_per_target: bool,

    /// Learn a penalty for each category, named group and --ordered run, and one for the other columns
    #[arg(long, conflicts_with_all = ["alphas", "lambdas", "one_se"])]
    learn_penalties: bool,

    /// These columns share a learned penalty. Repeat it for more groups
    #[arg(long, value_name = "NAME=COLUMNS", conflicts_with_all = ["alphas", "lambdas", "one_se"], value_parser = values::group)]
    penalty_group: Vec<(String, Names)>,

    #[command(flatten)]
    pub grid: GridArgs,

    #[command(flatten)]
    curves: CurveArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Select {
    /// Exact leave-one-out
    Loo,
    /// Generalised cross-validation
    Gcv,
    /// Shuffled or grouped folds
    Kfold,
    /// Train on the past only: by a column of dates, or else by the order of the rows
    Forward,
    /// The Bayesian marginal likelihood
    Evidence,
}

impl PenaltyArgs {
    /// `options` with these.
    pub fn added_to(&self, options: Options) -> Options {
        let prior =
            |(noise_variance, prior_variance)| Penalty::Prior { noise_variance, prior_variance };
        Options {
            table: ridge_table::Options { groups: self.groups.clone(), ..options.table },
            penalty: (self.alpha.map(Penalty::Alpha))
                .or(self.lambda.map(Penalty::Lambda))
                .or(self.max_norm.map(Penalty::MaxNorm))
                .or(self.df.map(Penalty::Df))
                .or(self.noise_variance.zip(self.prior_variance).map(prior)),
            select: self.select.map(|select| match select {
                Select::Loo => ridge_model::Select::Loo,
                Select::Gcv => ridge_model::Select::Gcv,
                Select::Kfold => ridge_model::Select::Kfold,
                Select::Forward => ridge_model::Select::Forward,
                Select::Evidence => ridge_model::Select::Evidence,
            }),
            score: self.score.unwrap_or_default(),
            folds: self.folds,
            seed: self.seed,
            one_se: self.one_se,
            alpha_per_target: self.alpha_per_target,
            grid: self.grid.grid(),
            learn_penalties: self.learn_penalties,
            penalty_groups: self
                .penalty_group
                .iter()
                .map(|(name, names)| (name.clone(), names.0.clone()))
                .collect(),
            smooth: joined(&self.curves.smooth),
            interact: joined(&self.curves.interact),
            kernel: self.curves.kernel,
            gamma: self.curves.gamma,
            centers: self.curves.centers,
            ..options
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Curves (each learns its own penalty)")]
struct CurveArgs {
    /// A smooth curve in each of these columns. all is every number with seven values or more
    #[arg(long, value_name = "COLUMNS", value_parser = values::names)]
    smooth: Vec<Names>,

    /// Let the effect of one column depend on another. Repeatable
    #[arg(long, value_name = "A:B", value_parser = values::names)]
    interact: Vec<Names>,

    /// A kernel on all the features, for the interactions that you cannot name
    #[arg(long, value_name = "KERNEL", value_parser = values::one_of::<Kernel>(&["rbf", "laplacian", "polynomial"]))]
    kernel: Option<Kernel>,

    /// The kernel's γ, on standardised features [default: a scale is learned for each]
    #[arg(long, requires = "kernel", value_parser = values::positive)]
    gamma: Option<f64>,

    /// How many training rows the kernel compares with [default: 600]
    #[arg(long, alias = "centres", value_name = "N", requires = "kernel", value_parser = values::at_least::<1>)]
    centers: Option<usize>,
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
    #[arg(long, value_name = "MODE", default_value = "free", value_parser = values::one_of::<Intercept>(&["free", "penalized", "none"]))]
    intercept: Intercept,

    /// Penalise the coefficients in the data's own units, not per standard deviation
    #[arg(long)]
    no_standardize: bool,

    /// Penalise per standard deviation even in a sparse svmlight file, where the default is not to
    #[arg(long, conflicts_with = "no_standardize")]
    standardize: bool,

    /// Allow no negative coefficient
    #[arg(long, conflicts_with_all = ["solver", "tolerance", "max_iterations"])]
    positive: bool,

    /// Keep coefficients within limits, of which either may be empty: tv=0: or price=:0. Repeatable
    #[arg(long, value_name = "COLUMNS=LO:HI", conflicts_with_all = ["solver", "tolerance", "max_iterations"], value_parser = values::bounds)]
    bounds: Vec<(Names, (f64, f64))>,

    /// Shrink coefficients toward this value, in the data's own units, and not toward 0. Repeatable
    #[arg(long, value_name = "COLUMNS=VALUE", value_parser = values::prior)]
    prior: Vec<(Names, f64)>,

    /// Penalise the differences between neighbouring columns, as for spectra and lags: per standard deviation, unless --no-standardize. Repeatable
    #[arg(long, value_name = "COLUMNS", conflicts_with = "poly", value_parser = values::names)]
    ordered: Vec<Names>,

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
    /// Those of the table and the model, with a penalty that is chosen by default.
    pub fn options(&self, table: &TableArgs) -> Options {
        Options {
            table: table.options(),
            balanced: table.balanced,
            standardize: (self.standardize || self.no_standardize).then_some(self.standardize),
            intercept: self.intercept,
            positive: self.positive,
            ordered: self.ordered.iter().map(|names| names.0.clone()).collect(),
            priors: self.prior.iter().map(|(names, mean)| (names.0.clone(), *mean)).collect(),
            bounds: self.bounds.iter().map(|(names, ends)| (names.0.clone(), *ends)).collect(),
            ..Options::default()
        }
    }

    /// The backend and the solver.
    pub fn ridge(&self) -> Result<Ridge> {
        let iterative = self.solver == "cg";
        let tuned = self.tolerance.is_some() || self.max_iterations.is_some();
        ensure!(
            iterative || !tuned,
            Usage("--tolerance and --max-iterations go with --solver cg".into())
        );
        let backend = ridge::backend_named(&self.backend).expect("the command has every backend");
        let ridge = Ridge::auto().backend(backend);
        Ok(if iterative {
            let tolerance = self.tolerance.unwrap_or(Cg::default().tolerance);
            ridge.solver(Cg { tolerance, max_iterations: self.max_iterations })
        } else {
            ridge
                .solver(ridge::solver::named(&self.solver).expect("clap admits only known solvers"))
        })
    }
}
