//! The options of `ridge fit`, from the parameters of `TableRidge`.

use pyo3::prelude::*;
use ridge::{Grid, Penalty};
use ridge_model::Options;
use ridge_table::{DateOrder, Format};

use crate::convert::called;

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

impl TryFrom<Parameters> for Options {
    type Error = PyErr;

    fn try_from(given: Parameters) -> PyResult<Options> {
        let orders = [
            (given.day_first, DateOrder::DayFirst),
            (given.month_first, DateOrder::MonthFirst),
            (given.year_first, DateOrder::YearFirst),
        ];
        let date_order = orders.into_iter().find_map(|(is_set, order)| is_set.then_some(order));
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
            missing: called("rule", &given.missing)?,
            ..Default::default()
        };
        Ok(Options {
            table,
            balanced: given.balanced,
            threshold: given.threshold,
            standardize: Some(given.standardize),
            intercept: called("intercept", &given.intercept)?,
            penalty: (given.alpha.map(Penalty::Alpha))
                .or(given.max_norm.map(Penalty::MaxNorm))
                .or(given.df.map(Penalty::Df)),
            select: given.select.map(|name| called("criterion", &name)).transpose()?,
            folds: given.folds,
            seed: given.seed,
            one_se: given.one_se,
            score: called("score", &given.scoring)?,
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
            kernel: given.kernel.map(|name| called("kernel", &name)).transpose()?,
            gamma: given.gamma,
            centers: given.centers,
        })
    }
}
