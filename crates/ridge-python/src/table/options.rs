//! The options of `ridge fit`, from the parameters of `TableRidge`.

use pyo3::prelude::*;
use ridge::{Family, Grid, Intercept, Kernel, Penalty};
use ridge_model::{Options, Select};
use ridge_table::{DateOrder, Format, Missing};

use crate::plan::{score_named, unknown};

type Names = Vec<String>;

/// Python has checked each one, and that at most one fixes the penalty.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Parameters {
    target: Names,
    features: Names,
    drop: Names,
    categorical: Names,
    dates: Names,
    unpenalized: Names,
    na: Names,
    weights: Option<String>,
    groups: Option<String>,
    classify: bool,
    balanced: bool,
    threshold: Option<f64>,
    log_target: bool,
    poly: Option<usize>,
    missing: String,
    day_first: bool,
    month_first: bool,
    year_first: bool,
    alpha: Option<f64>,
    max_norm: Option<f64>,
    df: Option<f64>,
    select: Option<String>,
    folds: Option<usize>,
    seed: u64,
    one_se: bool,
    scoring: String,
    alpha_per_target: bool,
    alphas: Option<Vec<f64>>,
    lambdas: Option<Vec<f64>>,
    learn_penalties: bool,
    penalty_groups: Vec<(String, Names)>,
    ordered: Vec<Names>,
    prior: Vec<(Names, f64)>,
    bounds: Vec<(Names, (f64, f64))>,
    positive: bool,
    smooth: Names,
    interact: Names,
    kernel: Option<String>,
    gamma: Option<f64>,
    centers: Option<usize>,
    intercept: String,
    standardize: bool,
}

fn choose<T, const N: usize>(what: &str, name: &str, choices: [(&str, T); N]) -> PyResult<T> {
    let found = choices.into_iter().find(|(own, _)| *own == name);
    found.map(|(_, choice)| choice).ok_or_else(|| unknown(what, name))
}

impl TryFrom<Parameters> for Options {
    type Error = PyErr;

    fn try_from(given: Parameters) -> PyResult<Options> {
        let orders = [
            (given.day_first, DateOrder::DayFirst),
            (given.month_first, DateOrder::MonthFirst),
            (given.year_first, DateOrder::YearFirst),
        ];
        let date_order = orders.into_iter().find_map(|(is_set, order)| is_set.then_some(order));
        let rules = [("mean", Missing::Mean), ("drop", Missing::Drop), ("error", Missing::Error)];
        let table = ridge_table::Options {
            format: Format { date_order, na: given.na, ..Format::default() },
            targets: given.target,
            classify: given.classify,
            log_target: given.log_target,
            features: given.features,
            drop: given.drop,
            categorical: given.categorical,
            dates: given.dates,
            unpenalized: given.unpenalized,
            weights: given.weights,
            groups: given.groups,
            poly: given.poly,
            missing: choose("rule", &given.missing, rules)?,
            ..Default::default()
        };
        let select = |name: String| {
            use Select::*;
            let all = [
                ("loo", Loo),
                ("gcv", Gcv),
                ("kfold", Kfold),
                ("forward", Forward),
                ("evidence", Evidence),
            ];
            choose("criterion", &name, all)
        };
        let kernel = |name: String| {
            let cubic = Family::Polynomial { degree: 3.0, offset: 1.0 };
            let all =
                [("rbf", Family::Rbf), ("laplacian", Family::Laplacian), ("polynomial", cubic)];
            let (gamma, centres) = (given.gamma, given.centers);
            choose("kernel", &name, all).map(|family| Kernel { family, gamma, centres })
        };
        let modes = [
            ("free", Intercept::Free),
            ("penalized", Intercept::Penalized),
            ("none", Intercept::None),
        ];
        Ok(Options {
            table,
            balanced: given.balanced,
            threshold: given.threshold,
            standardize: Some(given.standardize),
            intercept: choose("intercept", &given.intercept, modes)?,
            penalty: (given.alpha.map(Penalty::Alpha))
                .or(given.max_norm.map(Penalty::MaxNorm))
                .or(given.df.map(Penalty::Df)),
            select: given.select.map(select).transpose()?,
            folds: given.folds,
            seed: given.seed,
            one_se: given.one_se,
            score: score_named(&given.scoring)?,
            alpha_per_target: given.alpha_per_target,
            grid: given
                .alphas
                .map(Grid::alphas)
                .or(given.lambdas.map(Grid::lambdas))
                .unwrap_or_default(),
            learn_penalties: given.learn_penalties,
            penalty_groups: given.penalty_groups,
            ordered: given.ordered,
            priors: given.prior,
            bounds: given.bounds,
            positive: given.positive,
            smooth: given.smooth,
            interact: given.interact,
            kernel: given.kernel.map(kernel).transpose()?,
        })
    }
}
