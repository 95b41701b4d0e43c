//! Probabilities, AUC and intervals, against the laws that made the data.

use std::sync::Mutex;

use ridge::input::Classes;
use ridge::stats::{Calibration, Intervals, Roc};
use ridge::{ClassWeights, Criterion, Data, Folds, Grid, Mat, Penalty, Ridge};

use crate::support::*;

fn logistic(z: f64) -> f64 {
    1.0 / (1.0 + (-z).exp())
}

/// Platt's fit by Newton's method, to targets that leave half a row of doubt in each class.
fn platt(scores: &[f64], truths: &[bool], weights: &[f64]) -> [f64; 2] {
    let doubt = |class: bool| 0.5 / (truths.iter().filter(|&&t| t == class).count() + 1) as f64;
    let (wanted, [mut a, mut b]) = ([doubt(false), 1.0 - doubt(true)], [0.0; 2]);
    for _ in 0..40 {
        let [mut ga, mut gb, mut aa, mut ab, mut bb] = [0.0; 5];
        for ((&s, &truth), &w) in scores.iter().zip(truths).zip(weights) {
            let p = logistic(a * s + b);
            let (gap, bend) = (w * (p - wanted[usize::from(truth)]), w * p * (1.0 - p));
            (ga, gb, aa, ab, bb) =
                (ga + gap * s, gb + gap, aa + bend * s * s, ab + bend * s, bb + bend);
        }
        let determinant = aa * bb - ab * ab;
        (a, b) = (a - (bb * ga - ab * gb) / determinant, b - (aa * gb - ab * ga) / determinant);
    }
    [a, b]
}

#[test]
fn two_classes_get_platts_fit_however_rare_or_separable() {
    let mut random = Random::new(1);
    for (rows, slope, offset) in [(200, 3.0, 0.0), (5000, 6.0, -5.0), (80, 1e3, 0.0)] {
        let scores = Vec::from_iter((0..rows).map(|_| random.normal().tanh()));
        let truths =
            scores.iter().map(|s| random.between(1.0, 2.0).log2() < logistic(slope * s + offset));
        let truths = Vec::from_iter(truths);
        let weights = Vec::from_iter((0..rows).map(|_| random.between(0.2, 3.0)));
        let observed = Mat::from_fn(rows, 1, |i, _| if truths[i] { 1.0 } else { -1.0 });
        let given = Mat::from_fn(rows, 1, |i, _| scores[i]);
        let found = Calibration::fit([&observed, &given], &weights).unwrap().probabilities(&given);
        let [a, b] = platt(&scores, &truths, &weights);
        let expected = Vec::from_iter(scores.iter().map(|s| logistic(a * s + b)));
        Checks::default().all(&found.column(1), &expected, 1e-4, rows);
    }
}

/// Normal classes in a row. Least squares masks those in the middle, and Bayes' rule is known.
#[test]
fn probabilities_of_many_classes_are_near_bayes() {
    let (mut random, rows, means) = (Random::new(2), 6000, [-2.0, 0.0, 2.0, 4.0]);
    let labels = Vec::from_iter((0..rows).map(|i| (i % 4) as f64));
    let x = Mat::from_fn(rows, 3, |i, j| random.normal() + if j == 0 { means[i % 4] } else { 0.0 });
    let data = Data::new(&x, &labels).unwrap();
    let classes = Classes::new(&data, 4, ClassWeights::Equal).unwrap();
    let analysis = Ridge::auto().analyze(&classes).unwrap();
    let scores = analysis.model().predict(&x).unwrap();
    let found = analysis.calibration().unwrap().probabilities(&scores);
    let excess = |i: usize| {
        let densities = means.map(|mean: f64| (-(x[(i, 0)] - mean).powi(2) / 2.0).exp());
        assert!((found.row(i).iter().sum::<f64>() - 1.0).abs() < 1e-12);
        (densities[i % 4] / densities.iter().sum::<f64>() / found[(i, i % 4)]).ln()
    };
    let excess = (0..rows).map(excess).sum::<f64>() / rows as f64;
    assert!(excess < 0.02, "{excess}");
}

#[test]
fn features_without_signal_give_the_classes_shares() {
    let x = Random::new(3).normals(300, 4);
    let labels = Vec::from_iter((0..300).map(|i| f64::from(i % 5 == 0)));
    let data = Data::new(&x, &labels).unwrap();
    let classes = Classes::new(&data, 2, ClassWeights::Equal).unwrap();
    let analysis = Ridge::auto().analyze(&classes).unwrap();
    let found =
        analysis.calibration().unwrap().probabilities(&analysis.model().predict(&x).unwrap());
    assert!(found.column(1).iter().all(|p| (p - 0.2).abs() < 0.05));
}

#[test]
fn scores_that_are_much_shrunk_keep_their_signal() {
    let mut random = Random::new(6);
    let labels = Vec::from_iter((0..1000).map(|i| f64::from(i % 2)));
    let x = Vec::from_iter(labels.iter().map(|class| 2.0 * class + random.normal()));
    let data = Data::new(&x, &labels).unwrap();
    let classes = Classes::new(&data, 2, ClassWeights::Equal).unwrap();
    let folds = Ridge::select(Criterion::KFold(Folds::shuffled(5, 0))).grid(Grid::alphas([1e8]));
    // At such an α a score grows with the rows, of which a fold has four fifths.
    for (ridge, odds) in [(Ridge::new(Penalty::Alpha(1e8)), 2.0), (folds, 2.5)] {
        let analysis = ridge.analyze(&classes).unwrap();
        let scores = analysis.model().predict(&[0.0, 1.0, 2.0]).unwrap();
        let found = analysis.calibration().unwrap().probabilities(&scores).column(1);
        Checks::default().all(&found, &[-odds, 0.0, odds].map(logistic), 0.05, "probabilities");
    }
}

#[test]
fn a_calibration_cannot_read_the_class_from_the_way_a_row_was_left_out() {
    let (x, labels) =
        (Random::new(7).normals(400, 1), Vec::from_iter((0..400).map(|i| f64::from(i % 5))));
    let data = Data::new(&x, &labels).unwrap();
    let classes = Classes::new(&data, 5, ClassWeights::Equal).unwrap();
    let analysis = Ridge::new(Penalty::Alpha(1.0)).analyze(&classes).unwrap();
    let (calibration, loss) = (analysis.calibration().unwrap(), Mutex::new(0.0));
    let visited = analysis.held_out_scores(|some| {
        let found = calibration.probabilities(&some.predicted);
        let logs = some.rows.iter().zip(found.iter_rows()).map(|(row, p)| p[row % 5].ln());
        *loss.lock().unwrap() -= logs.sum::<f64>() / 400.0;
    });
    assert!(visited.is_ok() && *loss.lock().unwrap() > 5f64.ln() - 0.01);
}

#[test]
fn auc_counts_the_pairs_in_order_and_half_the_ties() {
    let mut random = Random::new(4);
    let mut row = |i: usize| {
        let is_of = i.is_multiple_of(3);
        ((2.0 * random.normal() + f64::from(is_of)).round(), is_of, random.between(0.1, 2.0))
    };
    let rows = Vec::from_iter((0..200).map(&mut row));
    let (mut won, mut all) = (0.0, 0.0);
    for (a, b) in rows.iter().flat_map(|a| rows.iter().map(move |b| (a, b))) {
        let weight = a.2 * b.2 * f64::from(a.1 && !b.1);
        won += weight * (f64::from(a.0 > b.0) + 0.5 * f64::from(a.0 == b.0));
        all += weight;
    }
    Checks::default().each(&[Roc::new(rows).unwrap().area()], &[won / all], 1e-12, "AUC");
    assert!(Roc::new([(1.0, true, 1.0)]).is_none());
}

/// The share of new rows inside their 90% intervals, in each fifth of `x`.
fn coverage(law: impl Fn(f64, &mut Random) -> (f64, f64)) -> [f64; 5] {
    let mut random = Random::new(5);
    let mut draw = |rows: usize| -> (Vec<f64>, Vec<f64>) {
        (0..rows).map(|i| law(i as f64 / rows as f64, &mut random)).unzip()
    };
    let ((x, y), (new_x, new_y)) = (draw(8000), draw(20_000));
    let data = Data::new(&x, &y).unwrap();
    let analysis = Ridge::auto().analyze(&data).unwrap();
    let interval = analysis.intervals().unwrap().at_level(0, 0.9).unwrap();
    let fits = analysis.model().predict(&new_x).unwrap().into_vec();
    let is_inside = |&i: &usize| {
        let [lower, upper] = interval.around(fits[i]);
        assert!(lower <= fits[i] && fits[i] <= upper);
        (lower..=upper).contains(&new_y[i])
    };
    [0, 1, 2, 3, 4].map(|k| (4000 * k..4000 * (k + 1)).filter(is_inside).count() as f64 / 4000.0)
}

#[test]
fn intervals_hold_their_level_in_every_fifth() {
    type Law = fn(f64, &mut Random) -> (f64, f64);
    let laws: [(&str, Law); 6] = [
        ("a fan", |x, random| (x, 10.0 * x + (0.05 + x) * random.normal())),
        ("skew", |x, random| (x, 10.0 * x + (2.0 - x) * random.normal().exp())),
        ("a missed bend", |x, random| (x, 10.0 * x * x + random.normal())),
        ("close groups", |x, random| {
            (x.round(), 0.5 * x.round() + (1.0 + 4.0 * x.round()) * random.normal())
        }),
        ("no signal", |x, random| (x, random.normal())),
        ("one flag", |x, random| {
            (x.round(), 5.0 * x.round() + (1.0 + 2.0 * x.round()) * random.normal())
        }),
    ];
    for (name, law) in laws {
        let shares = coverage(law);
        assert!(shares.iter().all(|share| (share - 0.9).abs() < 0.03), "{name}: {shares:?}");
    }
}

#[test]
fn few_rows_give_intervals_of_one_width() {
    let (observed, predicted) =
        (Mat::from_fn(19, 1, |i, _| 2.0 * i as f64), Mat::from_fn(19, 1, |i, _| i as f64));
    let interval =
        Intervals::from_predictions(&observed, &predicted).unwrap().at_level(0, 0.8).unwrap();
    // Of 19 residuals, the 2nd and the 18th hold a new one with probability 16/20.
    for prediction in [-5.0, 100.0] {
        let expected = [prediction + 1.0, prediction + 17.0];
        Checks::default().each(&interval.around(prediction), &expected, 1e-12, prediction);
    }
}
