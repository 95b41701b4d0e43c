//! A prediction as a baseline, plus an effect of each column and term.

use ridge::input::Features;
use ridge::stats::Term;
use ridge::{Mat, Rows, TermModel};
use ridge_core::Reservoir;

use crate::file::ModelFile;
use crate::fitting::terms;

/// Importance is judged on about so many effects, and on no fewer or more rows than these.
const SAMPLE_EFFECTS: usize = 20_000_000;
const SAMPLE_ROWS: (usize, usize) = (500, 10_000);

/// Effects are on the scale that is linear: that of ln y under `--log-target`, and for a classifier
/// the log-odds, or else the scores. Each is 0 for an average training row.
pub struct Explanation<'a> {
    /// Each input column, with its curve if it has one, and then each interaction and the kernel.
    pub names: Vec<String>,
    /// For each of [`ModelFile::outputs`], the fit when all effects are 0.
    pub baselines: Vec<f64>,
    file: &'a ModelFile,
    curved: Option<&'a TermModel>,
    /// The effect that each of the model's columns belongs to.
    owners: Vec<usize>,
    /// The training average of each effect, a column for each output.
    centres: Mat,
}

impl<'a> Explanation<'a> {
    /// `means` has the training average of each term, for each output.
    pub(crate) fn new(
        file: &'a ModelFile,
        curved: Option<&'a TermModel>,
        means: &[Vec<f64>],
    ) -> Self {
        let (encoding, model) = (file.encoding(), file.model());
        let (mut names, mut owners, mut term_owners) = (Vec::new(), Vec::new(), Vec::new());
        for (name, span) in encoding.columns() {
            owners.resize(span.end, names.len());
            names.push(name.to_owned());
        }
        for (term, span) in curved.iter().flat_map(|curved| curved.expansion.terms()) {
            term_owners.push(if let Term::Smooth(j) = term { owners[j] } else { names.len() });
            names.extend((!matches!(term, Term::Smooth(_))).then(|| terms::name(&term, encoding)));
            owners.resize(span.end, term_owners[term_owners.len() - 1]);
        }
        let (mut centres, averages) =
            (Mat::zeros(names.len(), model.intercepts.len()), encoding.averages());
        for (t, beta) in model.coefficients.iter_rows().enumerate() {
            averages.iter().enumerate().for_each(|(j, x)| centres[(owners[j], t)] += x * beta[j]);
            for (&owner, means) in term_owners.iter().zip(means) {
                centres[(owner, t)] += means.get(t).unwrap_or(&0.0);
            }
        }
        let level = |_, t: usize| model.intercepts[t] + centres.column(t).iter().sum::<f64>();
        let scores = Mat::from_fn(1, centres.cols(), level);
        let odds = file.decision().calibration.as_ref().map(|own| own.log_odds(&scores));
        Explanation {
            names,
            baselines: odds.unwrap_or(scores).into_vec(),
            file,
            curved,
            owners,
            centres,
        }
    }

    /// For each output in turn, the name of a column for its baseline and then for each effect.
    pub fn headers(&self) -> Vec<String> {
        let own = ["baseline".into()]
            .into_iter()
            .chain(self.names.iter().map(|name| format!("effect_{name}")));
        match self.file.outputs() {
            [_] => own.collect(),
            all => all
                .iter()
                .flat_map(|output| own.clone().map(move |name| format!("{name}_{output}")))
                .collect(),
        }
    }

    /// Shows `visit` each of `rows` with its effects: a row for each name, and a column for each output.
    pub fn effects(
        &self,
        rows: (&Features<'_>, &[usize]),
        mut visit: impl FnMut(usize, &Mat),
    ) -> ridge::Result<()> {
        let centred = |row: usize, sums: &mut Mat| {
            let pairs = sums.as_mut_slice().iter_mut().zip(self.centres.as_slice());
            pairs.for_each(|(sum, centre)| *sum -= centre);
            self.file.decision().calibration.iter().for_each(|own| own.stretch(sums));
            visit(row, sums);
        };
        match self.curved {
            Some(curved) => curved.effects(rows, &self.owners, centred),
            None => self.file.model().effects(rows, &self.owners, centred),
        }
    }

    /// What a unit of each feature adds, a row for each feature and a column for each output.
    pub fn slopes(&self) -> Mat {
        let betas = &self.file.model().coefficients;
        let mut slopes =
            Mat::from_fn(self.file.encoding().features(), betas.rows(), |j, t| betas[(t, j)]);
        self.file.decision().calibration.iter().for_each(|own| own.stretch(&mut slopes));
        slopes
    }

    /// The weighted mean size of each effect over a sample of `rows`, laid out as the effects are.
    pub fn importance(&self, rows: &dyn Rows) -> ridge::Result<Mat> {
        let mut sums = Mat::<f64>::zeros(self.centres.rows(), self.centres.cols());
        let wanted = (SAMPLE_EFFECTS / sums.as_slice().len()).clamp(SAMPLE_ROWS.0, SAMPLE_ROWS.1);
        let (share, mut first, mut weight) = (wanted as f64 / rows.rows() as f64, 0, 0.0);
        rows.replay(&mut |batch| {
            let drawn = Vec::from_iter(
                (0..batch.x().rows()).filter(|i| Reservoir::draws(first + i, share)),
            );
            first += batch.x().rows();
            self.effects((batch.x(), &drawn), |i, effects| {
                let pairs = sums.as_mut_slice().iter_mut().zip(effects.as_slice());
                pairs.for_each(|(sum, effect)| *sum += batch.weight(i) * effect.abs());
                weight += batch.weight(i);
            })
        })?;
        sums.as_mut_slice().iter_mut().for_each(|sum| *sum /= weight);
        Ok(sums)
    }
}
