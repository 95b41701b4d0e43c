//! New rows from an svmlight file.

use std::ops::RangeInclusive;

use ridge_core::Sparse;

use super::{BATCH_CELLS, Batch, Cells, Matrix, Purpose, Tally};
use crate::cell::Gaps;
use crate::encoder::Encoder;
use crate::encoding::{Column, Encoding};
use crate::error::{Error, Result};
use crate::options::{Format, Progress};
use crate::parse::key;
use crate::source::svmlight::{Reader, Span, feature_index, is_gap};

const BATCH_ROWS: usize = 8192;

pub struct SparseReader {
    reader: Reader,
    encoder: Encoder,
    /// For each index that training saw, its feature and that feature's mean and range.
    features: foldhash::HashMap<u32, (usize, f64, RangeInclusive<f64>)>,
    /// The indices of each file so far.
    spans: Vec<Span>,
    gaps: Gaps,
    scoring: bool,
}

impl SparseReader {
    pub fn new(
        reader: Reader,
        format: &Format,
        encoding: &Encoding,
        purpose: Purpose<'_>,
    ) -> Result<Self> {
        if matches!(purpose, Purpose::Score { weights: Some(_) }) {
            return Err(Error::Usage("an svmlight file has no column for --weights".into()));
        }
        let feature = |(j, column): (usize, &Column)| match column {
            Column::Number { name, mean, min, max, .. } => {
                Some((feature_index(name, &encoding.targets()[0])?, (j, *mean, *min..=*max)))
            }
            Column::Category { .. } | Column::Date { .. } => None,
        };
        let features: Option<_> = encoding.0.columns.iter().enumerate().map(feature).collect();
        let plain = encoding.degree() == 1 && encoding.targets().len() == 1;
        let problem = "is an svmlight file, but the model needs a table with named columns";
        Ok(SparseReader {
            features: features.filter(|_| plain).ok_or_else(|| Error::Table(problem.into()))?,
            spans: vec![Span::NONE; reader.paths().len()],
            reader,
            encoder: Encoder::new(encoding.clone(), []),
            gaps: Gaps::new(&format.na),
            scoring: matches!(purpose, Purpose::Score { .. }),
        })
    }

    pub fn next(&mut self, tally: &mut Tally, progress: Progress<'_>) -> Result<Option<Batch>> {
        let encoding = &self.encoder.encoding;
        let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        let (mut y, mut lines, mut cells) = (Vec::new(), Vec::new(), Cells::default());
        while lines.len() < BATCH_ROWS
            && values.len() < BATCH_CELLS
            && let Some(row) = self.reader.next()?
        {
            if self.scoring {
                let label = row.target(&encoding.targets()[0], &self.gaps)?;
                if label.is_nan() {
                    tally.dropped.no_target += 1;
                    continue;
                }
                let class = || self.encoder.target(key(&label.to_string()) as f64);
                y.push(if encoding.classes().is_some() { class() } else { label });
            } else {
                cells.push(row.label);
            }
            let (line, start) = ((row.part, row.line), values.len());
            for &(index, value) in row.entries {
                self.spans[row.part] = self.spans[row.part].with(index);
                let Some((j, mean, range)) = self.features.get(&index) else { continue };
                let missing = is_gap(value, &self.gaps);
                if missing {
                    tally.filled.raise(line, *j);
                } else if !range.contains(&value) {
                    tally.outside.raise(line, *j);
                }
                indices.push(*j);
                values.push(if missing { *mean } else { value });
            }
            tally.unknown_indices += usize::from(values.len() - start < row.entries.len());
            starts.push(values.len());
            lines.push(line);
        }
        self.reader.report(progress);
        if lines.is_empty() {
            let known = self.features.keys().copied().fold(Span::NONE, Span::with);
            for (span, path) in self.spans.iter().zip(self.reader.paths()) {
                span.check_base(known, "the model").map_err(|error| error.in_file(&path))?;
            }
        }
        let x = Sparse::csr(lines.len(), encoding.0.columns.len(), &starts, &indices, &values);
        let x = Matrix::Sparse(x.map_err(|error| Error::damaged("svmlight", error))?.into_owned());
        Ok((!lines.is_empty()).then_some(Batch { x, y, weights: Vec::new(), lines, cells }))
    }
}
