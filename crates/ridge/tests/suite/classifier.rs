//! The classifier is ridge on targets of ±1.

use ridge::input::{Classes, class_of};
use ridge::{ClassWeights, Criterion, Folds, Grid, Mat, Model, Penalty, Result, Ridge, Score};

use crate::support::*;

/// Random labels, of which the first is the commonest.
fn labelled(rows: usize, features: usize, classes: usize) -> Case {
    let mut random = Random::new(1);
    Case::random(rows, features, 2)
        .map_y(|i, _| (if i < classes { i } else { random.0.usize(..=classes) % classes }) as f64)
}

fn as_signs(case: &Case, classes: usize) -> Case {
    let first = usize::from(classes == 2);
    let sign = |i, t| if case.y[(i, 0)] == (first + t) as f64 { 1.0 } else { -1.0 };
    Case { y: Mat::from_fn(case.rows(), classes - first, sign), ..case.clone() }
}

fn classify(
    route: &Route<'_>,
    ridge: Ridge,
    classes: usize,
    weights: ClassWeights,
) -> Result<Model> {
    route.run(ridge, |ridge, rows| ridge.fit_rows(&Classes::new(rows, classes, weights)?))
}

#[test]
fn accuracy_is_that_of_each_refit() {
    let (alphas, mut checks) = ([0.1, 10.0], Checks::default());
    for (rows, features, classes) in [(30, 4, 2), (30, 4, 4), (9, 12, 2), (9, 12, 3)] {
        let case = labelled(rows, features, classes).weighted();
        let (signs, splits) = (as_signs(&case, classes), splits_by(rows, 3, |i| i % 3));
        let by_folds = Refits::of_splits(&signs, &splits, &alphas);
        let criteria = [
            (Criterion::LeaveOneOut, Refits::leave_one_out(&signs, &alphas)),
            (Criterion::KFold(Folds::custom(splits)), by_folds),
        ];
        for (criterion, refits) in criteria {
            let accuracy = |errors: &Mat| {
                let is_right = |&(k, &(i, _)): &(usize, &(usize, usize))| {
                    let scores =
                        signs.y.row(i).iter().zip(errors.row(k)).map(|(y, error)| y - error);
                    let rivals =
                        (classes == 2).then_some(0.0).into_iter().chain(scores).enumerate();
                    rivals.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0 as f64 == case.y[(i, 0)]
                };
                refits
                    .rows
                    .iter()
                    .enumerate()
                    .filter(is_right)
                    .map(|(k, _)| refits.weights[k])
                    .sum::<f64>()
                    / case.total_weight()
            };
            let expected: Vec<f64> = refits.errors.iter().map(accuracy).collect();
            for route in Route::all(&case) {
                let ridge = Ridge::select(criterion.clone())
                    .grid(Grid::alphas(alphas))
                    .score(Score::Accuracy);
                let model = classify(&route, ridge, classes, ClassWeights::Equal).unwrap();
                checks.exact(&signs, &model, &route);
                checks.each(model.selection.unwrap().scores.row(0), &expected, 1e-14, &route);
            }
        }
    }
}

#[test]
fn class_weights_multiply_row_weights_that_count_as_rows() {
    let mut checks = Checks::default();
    for classes in [2, 3] {
        let case = Case {
            weights: (0..20).map(|i| f64::from((i + 1) % 4)).collect(),
            ..labelled(20, 3, classes)
        };
        let rows: Vec<usize> = (0..20).flat_map(|i| vec![i; case.weights[i] as usize]).collect();
        let labels = case.pick_rows(&rows).y.column(0);
        let count = |class: usize| labels.iter().filter(|&&label| label == class as f64).count();
        let balanced: Vec<f64> =
            (0..classes).map(|class| rows.len() as f64 / (classes * count(class)) as f64).collect();
        let given = [0.5, 4.0, 2.0][..classes].to_vec();
        for (weights, factors) in
            [(ClassWeights::Balanced, balanced), (ClassWeights::Given(given.clone()), given)]
        {
            let per_row = labels.iter().map(|&label| factors[label as usize]).collect();
            let repeated = as_signs(&Case { weights: per_row, ..case.pick_rows(&rows) }, classes);
            for route in Route::all(&case) {
                let model =
                    classify(&route, Ridge::new(Penalty::Alpha(1.0)), classes, weights.clone())
                        .unwrap();
                checks.exact(&repeated, &model, &route);
            }
        }
    }
}

#[test]
fn labels_of_any_type_come_back_as_predictions() {
    for names in [&["no", "yes"][..], &["ash", "oak", "elm"]] {
        let labels: Vec<&str> = names.iter().copied().cycle().take(30).collect();
        let mut random = Random::new(3);
        let x =
            Mat::from_fn(30, 4, |i, j| random.normal() + 20.0 * f64::from(i % names.len() == j));
        let classifier = Ridge::auto().fit_classifier(&x, &labels, ClassWeights::Equal).unwrap();
        assert_eq!(classifier.predict(&x).unwrap(), labels);
    }
    assert_eq!([&[-0.1][..], &[0.1], &[-3.0, -1.0, -2.0]].map(class_of), [0, 1, 1]);
}
