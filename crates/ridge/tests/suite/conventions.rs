//! Each line of the conversion table in docs/penalties.md, against the tool's own output.
//!
//! The data is the first four columns of data/diabetes.csv. Each comment gives the call.

use ridge::{Intercept, Penalty, Ridge};

use crate::support::*;

const N: f64 = 442.0;

fn diabetes() -> Case {
    table_case("diabetes", &numbers(&project_file("diabetes.csv")), &[0, 1, 2, 3], 10)
}

/// With divisor n.
fn scale_of_y() -> f64 {
    let case = diabetes();
    mean_and_scale(&case, &case.y.column(0)).1
}

fn check(case: Case, penalty: Penalty, printed: [f64; 5]) {
    let model = case.fit(Ridge::new(penalty)).unwrap();
    Checks::default().each(&theta(&model, 0), &printed, PROMISE, "coefficient");
}

/// scikit-learn 1.9.1: `Ridge(alpha=50)`.
#[test]
fn scikit_learn_ridge() {
    let printed =
        [-200.1718691782, 0.1232691933065, -6.830778362168, 8.432909020395, 1.415044345116];
    check(diabetes(), Penalty::Alpha(50.0), printed);
}

/// scikit-learn 1.9.1: `ElasticNet(alpha=0.5, l1_ratio=0, tol=1e-16, max_iter=5000)`.
#[test]
fn scikit_learn_elastic_net() {
    let printed =
        [-199.3989763463, 0.1133857865751, -3.22233533665, 8.249384022745, 1.407108315056];
    check(diabetes(), Penalty::Lambda(0.5), printed);
}

/// glmnet 4.1-6: `glmnet(x, y, alpha = 0, lambda = 20, thresh = 1e-30)`.
#[test]
fn glmnet() {
    let printed =
        [-148.4975565518, 0.2189977982828, -6.407515867617, 6.844181465212, 1.256175914178];
    check(diabetes().standardized(), Penalty::Alpha(N * 20.0 / scale_of_y()), printed);
}

/// The same with `standardize = FALSE`.
#[test]
fn glmnet_without_standardising() {
    let printed =
        [-200.2621327475, 0.1168548398411, -4.795443653653, 8.363474608271, 1.407060247065];
    check(diabetes(), Penalty::Lambda(20.0 / scale_of_y()), printed);
}

/// The same with `penalty.factor = c(0, 1, 2, 5)`, which glmnet divides by their mean.
#[test]
fn glmnet_penalty_factors() {
    let printed =
        [-130.9532599147, 0.3799283490414, -5.906534945046, 7.115101573376, 0.905043052654];
    let case = Case { factors: vec![0.0, 0.5, 1.0, 2.5], ..diabetes().standardized() };
    check(case, Penalty::Lambda(20.0 / scale_of_y()), printed);
}

/// Spark 4.3.0: `LinearRegression(regParam=20, elasticNetParam=0, solver="normal")`, and the same
/// with `standardization=False`.
#[test]
fn spark() {
    let penalty = || Penalty::Lambda(20.0 / scale_of_y());
    let printed =
        [-148.4975565518, 0.2189977982829, -6.407515867617, 6.844181465212, 1.256175914178];
    check(diabetes().standardized(), penalty(), printed);
    let printed =
        [-200.2621327475, 0.1168548398412, -4.795443653653, 8.363474608271, 1.407060247065];
    check(diabetes(), penalty(), printed);
}

/// MASS 7.3-58.2: `coef(lm.ridge(y ~ x, lambda = 50))`.
#[test]
fn mass() {
    let printed =
        [-174.9705274369, 0.1817086464751, -8.257784934175, 7.673231159683, 1.352662057089];
    check(diabetes().standardized(), Penalty::Alpha(50.0), printed);
}

/// statsmodels 0.15.0: `OLS(y, add_constant(x)).fit_regularized(alpha=0.5, L1_wt=0)`.
#[test]
fn statsmodels() {
    let printed =
        [-6.203301772186, -0.2006532788501, -5.745932763721, 5.657262074596, 0.3211499840967];
    check(diabetes().with_intercept(Intercept::Penalized), Penalty::Lambda(0.5), printed);
}

/// At λ = a/2 the gradient of J = MSE + (a/2)Σθ² vanishes: (2/n)Σ x·residual = aθ.
#[test]
fn the_cost_with_half_a() {
    let (case, a) = (diabetes(), 0.8);
    let model = case.fit(Ridge::new(Penalty::Lambda(a / 2.0))).unwrap();
    let fitted = model.predict(&case.x).unwrap();
    let residuals: Vec<f64> = (0..case.rows()).map(|i| case.y[(i, 0)] - fitted[(i, 0)]).collect();
    let pulls: Vec<f64> =
        (0..4).map(|j| 2.0 / N * dot(&case.x.column(j), &residuals) / a).collect();
    Checks::default().each(model.coefficients.row(0), &pulls, PROMISE, "θ");
}
