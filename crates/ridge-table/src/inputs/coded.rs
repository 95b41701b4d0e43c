//! New rows of a table with many levels. A level unseen in training stands for the average of all its
//! column's indicators, which would fill the row, so it is kept as one entry for as long as can be.

use std::sync::{Arc, OnceLock};

use ridge_core::Sparse;

use crate::encoder::Entries;
use crate::encoding::Encoding;

pub struct Coded {
    /// As from `Encoder::add_entries`.
    pub brief: Sparse<'static>,
    encoding: Arc<Encoding>,
    features: OnceLock<Sparse<'static>>,
}

impl Coded {
    pub fn new(brief: Sparse<'static>, encoding: Arc<Encoding>) -> Self {
        Coded { brief, encoding, features: OnceLock::new() }
    }

    pub fn features(&self) -> &Sparse<'static> {
        self.features.get_or_init(|| {
            let (spans, features) =
                (Vec::from_iter(self.encoding.columns()), self.encoding.features());
            let mut entries = Entries::default();
            for i in 0..self.brief.rows() {
                for (j, value) in self.brief.entries(i) {
                    match j.checked_sub(features) {
                        None => entries.push(j, value),
                        Some(column) => {
                            let averages = spans[column]
                                .1
                                .clone()
                                .zip(self.encoding.0.columns[column].averages());
                            averages.for_each(|(j, &share)| entries.push(j, share));
                        }
                    }
                }
                entries.end_row();
            }
            entries.finish(features).expect("the entries are those of the features")
        })
    }
}
