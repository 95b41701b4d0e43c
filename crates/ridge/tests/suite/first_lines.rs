//! What a new user writes first.

use ridge::{
    Calibrated, ClassWeights, Classifier, Data, Dense, Family, KernelModel, Model, ModelPath,
    OneTarget, Penalty, Ridge, TermModel, Terms,
};

use crate::support::*;

const X: [[f64; 2]; 5] = [[0.0, 1.0], [1.0, 0.0], [2.0, 2.0], [3.0, 1.0], [4.0, 3.0]];
const Y: [f64; 5] = [2.1, 2.9, 7.2, 7.9, 12.0];

#[test]
fn rows_in_vecs_are_fitted_exactly_in_every_shape() {
    let mut checks = Checks::default();
    for (rows, features) in [(9, 1), (3000, 3), (3000, 13), (12, 300)] {
        let case = Case::with_targets(rows, features, 2, 1).weighted();
        let [x, y] =
            [&case.x, &case.y].map(|all| Vec::from_iter(all.iter_rows().map(<[f64]>::to_vec)));
        let model = case.ridge(0.5).fit_weighted(&&x, &y[..], &case.weights).unwrap();
        checks.exact(&case, &model, "nested");
        let fits = Vec::from_iter(
            x.iter().map(|row| dot(row, model.coefficients.row(1)) + model.intercepts[1]),
        );
        checks.all(&model.predict(&x).unwrap().column(1), &fits, 1e-12, "predictions");
        let curved = Ridge::auto().fit_terms(&x, &y, &Terms::new().smooth([0])).unwrap();
        let [nested, flat] = [curved.predict(&x), curved.predict(&case.x)].map(Result::unwrap);
        checks.all(nested.as_slice(), flat.as_slice(), 1e-12, "terms");
    }
    let ragged = Ridge::auto().fit(&vec![vec![1.0, 2.0], vec![3.0]], &[1.0, 2.0]).unwrap_err();
    assert!(ragged.to_string().contains("the length of row 1 is 1"), "{ragged}");
}

#[test]
fn a_test_set_is_scored_and_a_row_predicted() {
    // With α = 2 the line through (1, 2), (2, 4) and (3, 6) is 2 + x.
    let model =
        Ridge::new(Penalty::Alpha(2.0)).fit(&[[1.0], [2.0], [3.0]], &[2.0, 4.0, 6.0]).unwrap();
    let scores = model.score(&[0.0, 4.0], &[1.0, 9.0]).unwrap();
    let found = [
        model.intercept(),
        model.alpha(),
        model.predict_row(&[5.0]).unwrap(),
        scores.mse,
        scores.mae,
        scores.r2,
    ];
    Checks::default().each(&found, &[2.0, 2.0, 7.0, 5.0, 2.0, 11.0 / 16.0], 1e-12, "figures");
    assert!(model.predict_row(&[1.0, 2.0]).is_err() && model.score(&[0.0], &[f64::NAN]).is_err());
    assert_eq!(
        model.to_string(),
        "Ridge regression: 3 rows, 1 feature\n  alpha         2\n  intercept     2\n  coefficients  1"
    );
}

#[cfg(feature = "ndarray")]
#[test]
fn with_ndarray_a_vector_predicts_a_vector() {
    use ndarray::{Array1, Array2, array};

    let (x, y) = (Array2::from(X.to_vec()), Array1::from(Y.to_vec()));
    let ridge = Ridge::default().grid([0.1, 1.0]);
    let model = ridge.fit_weighted(&x, &y, &x.column(0)).unwrap();
    assert_eq!(model, ridge.fit_weighted(&X, &Y, &[0.0, 1.0, 2.0, 3.0, 4.0]).unwrap());
    let path = Ridge::path(vec![0.1, 1.0]).fit(&x, &y).unwrap();
    for fits in [
        model.predict(&x),
        ridge.predict(&model, &x),
        path.models()[0].predict(&x),
        ridge.fit_kernel(&x, &y, Family::Rbf).unwrap().predict(&x),
        Ridge::auto().fit_terms(&x, &y, &Terms::new().smooth([0])).unwrap().predict(&x),
    ] {
        assert_eq!((&fits.unwrap() - &y).shape(), [5]);
    }
    assert_eq!(model.predict_row(&x.row(2)).unwrap(), model.predict(&x).unwrap()[2]);
    assert!(Data::new(&x, &y).unwrap().weighted(&y).is_ok());
    let labels = array![0.0, 0.0, 1.0, 1.0, 1.0];
    let classifier = ridge.fit_classifier(&x, &labels, ClassWeights::Equal).unwrap();
    assert_eq!(classifier.accuracy(&x, &labels).unwrap(), 1.0);
    assert!(ridge.fit_classifier(&x, &(labels / 0.0), ClassWeights::Equal).is_err());
    assert!(format!("{ridge:?}").contains("standardize: false"));
}

#[test]
fn every_kind_of_model_is_saved_bit_for_bit() {
    fn round_trip<
        T: serde::Serialize + serde::de::DeserializeOwned + PartialEq + std::fmt::Display,
    >(
        model: T,
    ) {
        let folder = tempfile::tempdir().unwrap();
        ridge::save(folder.path().join("m"), &model).unwrap();
        assert!(ridge::load::<T>(folder.path().join("m")).unwrap() == model, "{model}");
    }
    let (case, ridge) = (Case::random(150, 100, 2), Ridge::auto());
    let (x, y) = (&case.x, case.y.column(0));
    let labels = Vec::from_iter(y.iter().map(|y| (y.round() as i32).rem_euclid(3).to_string()));
    round_trip::<OneTarget>(ridge.fit(x, &y).unwrap());
    round_trip::<Model>(ridge.fit(x, x).unwrap());
    round_trip::<ModelPath<OneTarget>>(Ridge::path([0.0, 1.0]).fit(x, &y).unwrap());
    round_trip::<Classifier<String>>(
        ridge.fit_classifier(x, &labels, ClassWeights::Equal).unwrap(),
    );
    round_trip::<Calibrated<String>>(ridge.fit_calibrated(x, &labels).unwrap());
    round_trip::<OneTarget<KernelModel>>(ridge.fit_kernel(x, &y, Family::Rbf).unwrap());
    round_trip::<OneTarget<TermModel>>(ridge.fit_terms(x, &y, &Terms::new().smooth([0])).unwrap());

    let two = ridge.fit(&X, &Dense::row_major(X.as_flattened(), 5, 2).unwrap()).unwrap();
    assert!(serde_json::from_str::<OneTarget>(&serde_json::to_string(&two).unwrap()).is_err());
    assert!(
        ridge::load::<Model>("no such file").unwrap_err().to_string().starts_with("no such file: ")
    );
}
