//! Classification: ridge regression on targets coded as ±1.

use serde::{Deserialize, Serialize};

use super::{Model, Ridge};
use crate::data::{Data, Input, Labels, Library, Rows};
use crate::design::Source;
use crate::error::{Array, Error, Result, non_negative, same_size, within_limit};
use crate::linalg::Mat;

/// The most cells of coded targets that rows in memory may need: 16 GB.
const MAX_CELLS: usize = 4_000_000_000;
/// More would pass that, as there is a row for each.
const MAX_CLASSES: usize = MAX_CELLS.isqrt();

/// A factor on the weight of each row, by its class.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ClassWeights {
    /// Every row keeps its weight.
    #[default]
    Equal,
    /// Every class gets the same total weight, and the grand total stays.
    Balanced,
    /// A factor for each class.
    Given(Vec<f64>),
}

/// Rows whose one target is a class number, as rows with a target of ±1 for each class.
///
/// Two classes need only one target, which is +1 for the second. [`class_of`] decodes a prediction.
pub struct Classes<'a> {
    rows: &'a dyn Rows,
    factors: Vec<f64>,
    /// The coded targets and the weights, for rows in memory.
    coded: Option<Coded>,
}

struct Coded {
    targets: Mat<f32>,
    weights: Option<Vec<f64>>,
}

impl<'a> Classes<'a> {
    /// The target of `rows` must count from 0 to below `classes`, and at least two must occur.
    pub fn new(rows: &'a dyn Rows, classes: usize, weights: ClassWeights) -> Result<Self> {
        let totals = class_totals(rows, classes)?;
        let present = totals.iter().filter(|&&total| total > 0.0).count();
        if present < 2 {
            return Err(Error::Classes { found: present });
        }
        let mean = totals.iter().sum::<f64>() / present as f64;
        Self::with_factors(
            rows,
            match weights {
                ClassWeights::Equal => vec![1.0; classes],
                ClassWeights::Balanced => totals
                    .iter()
                    .map(|&total| if total > 0.0 { mean / total } else { 1.0 })
                    .collect(),
                ClassWeights::Given(factors) => {
                    same_size("class weights, one for each class", classes, factors.len())?;
                    factors
                }
            },
        )
    }

    /// As [`Classes::new`] for one batch of many, in which any class may be missing. `factors`
    /// has the weight of each class.
    pub fn batch(rows: &'a dyn Rows, factors: Vec<f64>) -> Result<Self> {
        class_totals(rows, factors.len())?;
        if factors.len() < 2 {
            return Err(Error::Classes { found: factors.len() });
        }
        Self::with_factors(rows, factors)
    }

    /// The factor on the weights of each class's rows.
    pub fn factors(&self) -> &[f64] {
        &self.factors
    }

    fn with_factors(rows: &'a dyn Rows, factors: Vec<f64>) -> Result<Self> {
        factors.iter().try_for_each(|&factor| non_negative("a class weight", factor).map(drop))?;
        let mut classes = Classes { rows, factors, coded: None };
        if let Some(data) = rows.whole() {
            let cells = data.rows().saturating_mul(classes.targets());
            within_limit("rows × classes", cells, MAX_CELLS, "check that the labels are classes")?;
            classes.coded = Some(classes.code(&data));
        }
        Ok(classes)
    }

    fn code(&self, data: &Data<'_>) -> Coded {
        let (count, width) = (data.rows(), self.targets());
        let class = |i: usize| data.y.get(i, 0) as usize;
        let first = usize::from(width == 1);
        let targets =
            Mat::from_fn(count, width, |i, k| if class(i) == first + k { 1.0 } else { -1.0 });
        let weight = |i: usize| data.weight(i) * self.factors.get(class(i)).unwrap_or(&0.0);
        let weighted = data.weights.is_some() || self.factors.iter().any(|&factor| factor != 1.0);
        Coded { targets, weights: weighted.then(|| (0..count).map(weight).collect()) }
    }
}

impl Coded {
    fn beside<'a>(&'a self, data: Data<'a>) -> Result<Data<'a>> {
        Ok(Data { y: self.targets.dense()?, weights: self.weights.as_deref(), ..data })
    }
}

/// The weight of each class.
fn class_totals(rows: &dyn Rows, classes: usize) -> Result<Vec<f64>> {
    same_size("columns of class numbers", 1, rows.targets())?;
    let mut totals = vec![0.0; classes];
    Source::new(rows)?.batches(|batch| {
        for i in 0..batch.len {
            let label = batch.data.y.get(batch.row(i), 0);
            match totals.get_mut(label as usize).filter(|_| label as usize as f64 == label) {
                Some(total) => *total += batch.weight(i),
                None => {
                    let name = format!("the class of row {}", batch.source_row(i));
                    return Err(Error::parameter(
                        name,
                        label,
                        format!("a whole number from 0 to below {classes}"),
                    ));
                }
            }
        }
        Ok(())
    })?;
    Ok(totals)
}

impl Rows for Classes<'_> {
    fn rows(&self) -> usize {
        self.rows.rows()
    }

    fn features(&self) -> usize {
        self.rows.features()
    }

    fn targets(&self) -> usize {
        if self.factors.len() == 2 { 1 } else { self.factors.len() }
    }

    fn replay(&self, visit: &mut dyn FnMut(&Data<'_>) -> Result<()>) -> Result<()> {
        match self.whole() {
            Some(data) => visit(&data),
            None => self.rows.replay(&mut |data| visit(&self.code(data).beside(data.borrowed())?)),
        }
    }

    fn whole(&self) -> Option<Data<'_>> {
        self.coded.as_ref()?.beside(self.rows.whole()?).ok()
    }
}

/// The class that a row of predictions for [`Classes`] stands for: the first highest, or for a
/// single prediction 1 if it is above 0.
pub fn class_of(scores: &[f64]) -> usize {
    match scores {
        [score] => usize::from(*score > 0.0),
        _ => (0..scores.len())
            .reduce(|best, k| if scores[k] > scores[best] { k } else { best })
            .unwrap_or(0),
    }
}

/// A model for [`Classes`], and the label of each class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classifier<Label> {
    /// The distinct labels, sorted.
    pub labels: Vec<Label>,
    /// Its predictions are the classes' scores.
    pub model: Model,
}

impl<Label: Clone + PartialEq> Classifier<Label> {
    /// The label of each row.
    pub fn predict<L: Library>(&self, x: &(impl Input<L> + ?Sized)) -> Result<Vec<Label>> {
        self.labelled(&self.model.predict(&x.features()?)?)
    }

    /// The label of one row.
    pub fn predict_row<L: Library>(&self, row: &(impl Input<L> + ?Sized)) -> Result<Label> {
        self.label(&self.model.predict_row(row)?)
    }

    /// The share of these rows that get their own label.
    pub fn accuracy<L: Library, M: Library>(
        &self,
        x: &(impl Input<L> + ?Sized),
        labels: &(impl Labels<M, Label = Label> + ?Sized),
    ) -> Result<f64> {
        accuracy(&self.predict(x)?, labels.labels())
    }

    pub(crate) fn labelled(&self, scores: &Mat) -> Result<Vec<Label>> {
        scores.iter_rows().map(|scores| self.label(scores)).collect()
    }

    fn label(&self, scores: &[f64]) -> Result<Label> {
        self.labels.get(class_of(scores)).cloned().ok_or(Error::Damaged { what: "classifier" })
    }
}

pub(crate) fn accuracy<Label: PartialEq>(said: &[Label], labels: Vec<&Label>) -> Result<f64> {
    same_size("labels, one for each row of X", said.len(), labels.len())?;
    Ok(said.iter().zip(labels).filter(|(said, own)| said == own).count() as f64 / said.len() as f64)
}

/// The distinct labels, sorted, and the place of each row's among them.
pub(crate) fn numbered<Label: PartialOrd + Clone>(
    labels: Vec<&Label>,
) -> Result<(Vec<Label>, Vec<f64>)> {
    let mut distinct = Vec::<Label>::new();
    for (row, &label) in labels.iter().enumerate() {
        if label.partial_cmp(label).is_none() {
            return Err(Error::NotFinite { array: Array::Y, row, column: 0, value: f64::NAN });
        }
        let place = distinct.partition_point(|other| other < label);
        if distinct.get(place) != Some(label) {
            distinct.insert(place, label.clone());
            within_limit(
                "the number of classes",
                distinct.len(),
                MAX_CLASSES,
                "check that the labels are classes",
            )?;
        }
    }
    let place = |label: &Label| distinct.partition_point(|other| other < label) as f64;
    let numbers = labels.into_iter().map(place).collect();
    Ok((distinct, numbers))
}

impl<B> Ridge<B> {
    /// Fits a classifier to a label for each row. For row weights or statistics, fit [`Classes`].
    pub fn fit_classifier<L: Library, M: Library, Label: PartialOrd + Clone>(
        &self,
        x: &(impl Input<L> + ?Sized),
        labels: &(impl Labels<M, Label = Label> + ?Sized),
        weights: ClassWeights,
    ) -> Result<Classifier<Label>> {
        let (labels, numbers) = numbered(labels.labels())?;
        let model =
            self.fit_rows(&Classes::new(&Data::new(x, &numbers)?, labels.len(), weights)?)?;
        Ok(Classifier { labels, model })
    }
}
