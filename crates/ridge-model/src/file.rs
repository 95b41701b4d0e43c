//! The model file: versioned JSON whose numbers round-trip bit for bit.

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::path::Path;
use std::sync::OnceLock;

use ridge::input::Features;
use ridge::stats::{Expansion, Intervals};
use ridge::{Mat, Model, TermModel};
use ridge_table::{Batch, Encoding};
use serde::{Deserialize, Serialize};

use crate::decision::{Decision, check_threshold};
use crate::error::require;
use crate::explain::Explanation;
use crate::summary::Summary;

const FORMAT: &str = "ridge-model";
/// Version 2 only added keys, so a file of version 1 is also one of version 2.
const VERSION: u64 = 2;

/// Why a model file was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The system could not read it.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// It is some other kind of file.
    #[error("this is not a model file; `ridge fit DATA --target COLUMN -o model.json` writes one")]
    NotAModel,
    /// A later release wrote it, in this version of the format.
    #[error(
        "this model file has version {0}, and this ridge reads up to version {VERSION}; \
         upgrade to the newer ridge that wrote it, or fit the model again"
    )]
    Newer(u64),
    /// It is cut short, or its parts do not fit together.
    #[error("the model file is damaged: {0}; fit the model again")]
    Damaged(String),
}

fn damaged(cause: impl ToString) -> LoadError {
    LoadError::Damaged(cause.to_string())
}

/// A fitted model with all that is needed to read new tables and predict from them.
#[derive(Clone, Debug)]
pub struct ModelFile {
    contents: Contents,
    model: Model,
    curved: Option<TermModel>,
    /// The model of [`Batch::coded`].
    coded: OnceLock<Model>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Contents {
    format: String,
    version: u64,
    #[serde(flatten)]
    summary: Summary,
    encoding: Encoding,
    intervals: Option<Intervals>,
    #[serde(flatten)]
    decision: Decision,
    #[serde(skip_serializing_if = "Option::is_none")]
    terms: Option<SavedTerms>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SavedTerms {
    expansion: Expansion,
    /// For each target, those of the columns that follow the features.
    coefficients: Vec<Vec<f64>>,
    /// For each term, what it adds to each target on average.
    #[serde(default)]
    means: Vec<Vec<f64>>,
}

/// What every version has, and is read before the rest.
#[derive(Deserialize)]
struct Stamp {
    format: Option<serde_json::Value>,
    version: Option<serde_json::Value>,
}

impl ModelFile {
    /// Puts a model file together, if the parts agree on the features and targets. The rows
    /// predicted worst are left out, as a model is shared more widely than its data.
    pub(crate) fn new(
        mut summary: Summary,
        encoding: Encoding,
        intervals: Option<Intervals>,
        decision: Decision,
        curved: Option<(TermModel, Vec<Vec<f64>>)>,
    ) -> Result<Self, LoadError> {
        if let Some(scores) = &mut summary.held_out {
            scores.targets.iter_mut().for_each(|errors| errors.worst.clear());
            scores.classification.iter_mut().for_each(|figures| figures.worst.clear());
        }
        let (format, version) = (FORMAT.into(), VERSION);
        let terms = curved.map(|(TermModel { expansion, model }, means)| {
            let rows = model.coefficients.iter_rows();
            SavedTerms {
                coefficients: rows.map(|row| row[expansion.features()..].into()).collect(),
                expansion,
                means,
            }
        });
        Self::checked(Contents { format, version, summary, encoding, intervals, decision, terms })
    }

    /// Reads and checks a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        // A table given by mistake may be huge, so its start is looked at first.
        let (mut file, mut bytes) = (BufReader::new(File::open(path)?), Vec::new());
        file.by_ref().take(4096).read_to_end(&mut bytes)?;
        if !without_mark(&bytes).trim_ascii_start().starts_with(b"{") {
            return Err(LoadError::NotAModel);
        }
        file.read_to_end(&mut bytes)?;
        Self::from_json(&bytes)
    }

    /// Reads and checks the contents of a file.
    pub fn from_json(json: &[u8]) -> Result<Self, LoadError> {
        let json = without_mark(json);
        let stamp: Stamp = serde_json::from_slice(json).map_err(damaged)?;
        if stamp.format.is_none_or(|format| format != FORMAT) {
            return Err(LoadError::NotAModel);
        }
        match stamp.version.and_then(|version| version.as_u64()) {
            Some(1..=VERSION) => Self::checked(serde_json::from_slice(json).map_err(damaged)?),
            Some(newer) if newer > VERSION => Err(LoadError::Newer(newer)),
            _ => Err(damaged("it has no valid version")),
        }
    }

    fn checked(contents: Contents) -> Result<Self, LoadError> {
        let Contents { summary, encoding, .. } = &contents;
        let targets = match encoding.classes() {
            Some([_, _]) => 1,
            Some(classes) => classes.len(),
            None => encoding.targets().len(),
        };
        if summary.targets.len() != targets {
            return Err(damaged("its targets are not those of its encoding"));
        }
        if !contents.decision.fits(encoding.classes().map_or(0, <[String]>::len), targets) {
            return Err(damaged("its calibration is not that of its classes"));
        }
        if summary.targets.iter().any(|target| target.coefficients.len() != encoding.features()) {
            return Err(damaged("it does not have one coefficient for each feature"));
        }
        // Coefficients go by name, as tools that rewrite JSON may sort its keys.
        let names = encoding.feature_names();
        let mut values = Vec::new();
        for target in &summary.targets {
            for name in &names {
                let missing = || damaged(format!("it has no coefficient for {name:?}"));
                values.push(*target.coefficients.get(name).ok_or_else(missing)?);
            }
        }
        let coefficients = Mat::from_vec(targets, names.len(), values).map_err(damaged)?;
        let intercepts = summary.targets.iter().map(|target| target.intercept).collect();
        let mut model = Model::new(coefficients, intercepts).map_err(damaged)?;
        model.alphas = summary.targets.iter().map(|target| target.alpha).collect();
        (model.solver, model.backend) = (summary.solver.clone(), summary.backend.clone());
        (model.rows, model.weight) = (summary.rows, summary.weight);
        let join = |SavedTerms { expansion, coefficients, .. }: &SavedTerms| {
            expansion.check().map_err(damaged)?;
            if expansion.features() != names.len() {
                return Err(damaged("its terms are not those of its features"));
            }
            let rows = model
                .coefficients
                .iter_rows()
                .zip(coefficients)
                .flat_map(|(own, more)| [own, more].concat());
            let mut whole = model.clone();
            whole.coefficients =
                Mat::from_vec(targets, expansion.columns(), rows.collect()).map_err(damaged)?;
            Ok::<_, LoadError>(TermModel { expansion: expansion.clone(), model: whole })
        };
        let curved = contents.terms.as_ref().map(join).transpose()?;
        Ok(ModelFile { contents, model, curved, coded: OnceLock::new() })
    }

    /// The contents of the file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.contents).expect("every key is a string") + "\n"
    }

    /// Writes the file. An old one is replaced only once the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> std::io::Result<()> {
        let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
        file.write_all(self.to_json().as_bytes())?;
        file.commit()
    }

    /// The figures of the fit, and the coefficients by name.
    pub fn summary(&self) -> &Summary {
        &self.contents.summary
    }

    /// How a table's columns become features: what [`ridge_table::Inputs`] needs.
    pub fn encoding(&self) -> &Encoding {
        &self.contents.encoding
    }

    /// The name of each linear function: its target, or for a classifier its class.
    pub fn outputs(&self) -> &[String] {
        let names = self.encoding().classes().unwrap_or(self.encoding().targets());
        &names[names.len() - self.model.intercepts.len()..]
    }

    /// The terms, if there are any.
    pub fn expansion(&self) -> Option<&Expansion> {
        self.curved.as_ref().map(|curved| &curved.expansion)
    }

    /// The linear model, of the expansion's columns if there is one. It predicts ln y if
    /// [`Encoding::log_target`] says so.
    pub fn model(&self) -> &Model {
        self.curved.as_ref().map_or(&self.model, |curved| &curved.model)
    }

    /// Predicts rows × targets, in the targets' own units. For a classifier these are scores,
    /// which [`ModelFile::decision`] turns into classes and probabilities.
    pub fn predict(&self, x: &Features<'_>) -> ridge::Result<Mat> {
        Ok(self.in_units(
            self.curved
                .as_ref()
                .map_or_else(|| self.model.predict(x), |curved| curved.predict(x))?,
        ))
    }

    /// The same for a batch, and far faster where many levels were unseen in training.
    pub fn predict_batch(&self, batch: &Batch) -> ridge::Result<Mat> {
        let Some(x) = batch.coded().filter(|_| self.curved.is_none()) else {
            return self.predict(&batch.x());
        };
        let extend = || {
            let own = &self.model.coefficients;
            let rows = own
                .iter_rows()
                .flat_map(|beta| [beta, &self.encoding().unseen_effects(beta)].concat());
            let coefficients = Mat::from_vec(own.rows(), x.cols(), rows.collect())?;
            Model::new(coefficients, self.model.intercepts.clone())
        };
        let model = match self.coded.get() {
            Some(model) => model,
            None => extend().map(|model| self.coded.get_or_init(|| model))?,
        };
        Ok(self.in_units(model.predict(x)?))
    }

    fn in_units(&self, mut predictions: Mat) -> Mat {
        if self.encoding().log_target() {
            predictions.as_mut_slice().iter_mut().for_each(|value| *value = value.exp());
        }
        predictions
    }

    /// For a target, the function from a prediction to the ends of the interval that held `level`
    /// of the held-out rows. `None` for a classifier, or if no row could be held out.
    pub fn interval(
        &self,
        target: usize,
        level: f64,
    ) -> ridge::Result<Option<impl Fn(f64) -> [f64; 2] + use<>>> {
        let Some(intervals) = &self.contents.intervals else { return Ok(None) };
        let (interval, log) = (intervals.at_level(target, level)?, self.encoding().log_target());
        Ok(Some(move |prediction: f64| match log {
            // Multiplying spares the prediction a round trip through its logarithm.
            true => {
                let (below, above) = interval.offsets(prediction.ln());
                [below, above].map(|offset| prediction * offset.exp())
            }
            false => interval.around(prediction),
        }))
    }

    /// How a classifier's scores become probabilities and classes.
    pub fn decision(&self) -> &Decision {
        &self.contents.decision
    }

    /// Refuses `option`, unless this is a classifier with probabilities.
    pub fn require_probabilities(&self, option: &str) -> crate::Result<()> {
        require(self.encoding().classes().is_some(), || {
            format!("{option} is for classifiers, and this model predicts numbers")
        })?;
        require(self.decision().is_calibrated(), || {
            format!("{option} needs probabilities, and this model was saved without; fit it again")
        })
    }

    /// Of two classes, predicts the later where its probability is above `threshold`.
    pub fn set_threshold(&mut self, threshold: f64) -> crate::Result<()> {
        self.require_probabilities("--threshold")?;
        check_threshold(threshold, self.encoding())?;
        self.contents.decision.set_threshold(threshold);
        Ok(())
    }

    /// Takes predictions apart, by column and term.
    pub fn explanation(&self) -> Explanation<'_> {
        let means = self.contents.terms.as_ref().map_or(&[][..], |terms| &terms.means);
        Explanation::new(self, self.curved.as_ref(), means)
    }
}

/// Editors on Windows put a byte order mark first.
fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}
