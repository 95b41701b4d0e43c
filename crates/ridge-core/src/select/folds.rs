//! Which rows train and which are held out.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::cause::{Missing, Setting};
use crate::design::Source;
use crate::error::{Error, Result, same_size};

/// The cell of a row that takes no part.
const NOWHERE: u32 = u32::MAX;

/// The rows of one split, by number. A row listed twice counts twice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// The rows to fit.
    pub train: Vec<usize>,
    /// The rows to score.
    pub test: Vec<usize>,
}

/// How to split the rows for cross-validation. Rows of weight 0 belong to no fold.
#[derive(Clone, Debug)]
pub struct Folds(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Shuffled { count: usize, seed: u64 },
    Grouped { count: usize, groups: Arc<[usize]> },
    Forward { count: usize, times: Option<Arc<[f64]>> },
    Custom(Arc<[Split]>),
}

/// Folds laid out on the rows at hand.
#[derive(Clone)]
pub(crate) enum Layout {
    /// Each row lies in one cell. A split holds out one cell, and trains on all the others or,
    /// if `forward`, on the earlier ones.
    Cells {
        ids: Arc<[u32]>,
        count: usize,
        forward: bool,
    },
    Custom(Arc<[Split]>),
}

impl Folds {
    /// `count` folds of equal size, drawn at random. The same seed gives the same folds.
    pub fn shuffled(count: usize, seed: u64) -> Folds {
        Folds(Kind::Shuffled { count, seed })
    }

    /// `count` folds of near-equal size, which keep together the rows that share a group number.
    pub fn grouped(count: usize, groups: Vec<usize>) -> Folds {
        Folds(Kind::Grouped { count, groups: groups.into() })
    }

    /// For rows in time order: `count` + 1 blocks, each but the first predicted from those before.
    pub fn forward(count: usize) -> Folds {
        Folds(Kind::Forward { count, times: None })
    }

    /// The same for rows in any order, given the time of each. Rows of one time share a block, which
    /// may leave fewer splits.
    pub fn forward_by(count: usize, times: Vec<f64>) -> Folds {
        Folds(Kind::Forward { count, times: Some(times.into()) })
    }

    /// The caller's own splits.
    pub fn custom(splits: Vec<Split>) -> Folds {
        Folds(Kind::Custom(splits.into()))
    }

    pub(super) fn name(&self) -> &'static str {
        if self.is_forward() { "forward" } else { "kfold" }
    }

    pub(crate) fn is_shuffled(&self) -> bool {
        matches!(self.0, Kind::Shuffled { .. })
    }

    pub(super) fn is_forward(&self) -> bool {
        matches!(self.0, Kind::Forward { .. })
    }

    pub(crate) fn lay_out(&self, source: &Source<'_>) -> Result<Layout> {
        let mut count = match &self.0 {
            Kind::Custom(splits) => return custom_layout(splits, source.all_rows()),
            Kind::Shuffled { count, .. }
            | Kind::Grouped { count, .. }
            | Kind::Forward { count, .. } => *count,
        };
        let mut ids = vec![NOWHERE; source.all_rows()];
        source.batches(|batch| {
            (0..batch.len).for_each(|i| ids[batch.source_row(i)] = 0);
            Ok(())
        })?;
        let rows = ids.iter().filter(|&&id| id == 0).count();
        if rows == 0 {
            return Err(Error::Empty { what: Missing::Rows });
        }
        let forward = self.is_forward();
        let cells = match &self.0 {
            Kind::Shuffled { seed, .. } => {
                check_count(count, 2, rows, "the number of rows")?;
                let mut cells: Vec<u32> = (0..count as u32).cycle().take(rows).collect();
                fastrand::Rng::with_seed(*seed).shuffle(&mut cells);
                cells
            }
            Kind::Grouped { groups, .. } => {
                same_size("groups, one for each row", ids.len(), groups.len())?;
                let present =
                    || groups.iter().zip(&ids).filter(|(_, id)| **id == 0).map(|(group, _)| *group);
                let homes = balance(present(), count)?;
                present().map(|group| homes[&group]).collect()
            }
            _ => {
                check_count(count, 1, rows - 1, "one less than the number of rows")?;
                // The first block takes the rows that are left over.
                let size = rows / (count + 1);
                let block =
                    |rank: usize| (rank.saturating_sub(rows - size * (count + 1)) / size) as u32;
                let mut cells = Vec::from_iter((0..rows).map(block));
                if let Kind::Forward { times: Some(times), .. } = &self.0 {
                    same_size("times, one for each row", ids.len(), times.len())?;
                    let present = times.iter().zip(&ids).filter(|(_, id)| **id == 0);
                    count = by_time(present.map(|(time, _)| *time), &mut cells).unwrap_or(count);
                }
                cells
            }
        };
        ids.iter_mut().filter(|id| **id == 0).zip(cells).for_each(|(id, cell)| *id = cell);
        Ok(Layout::Cells { ids: ids.into(), count: count + usize::from(forward), forward })
    }
}

/// Turns the blocks of the ranks into those of rows with these `times`, and returns the last. With
/// a single time nothing changes.
fn by_time(times: impl Iterator<Item = f64>, cells: &mut [u32]) -> Option<usize> {
    let mut order = Vec::from_iter(times.zip(0..));
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    let moments = Vec::from_iter(order.chunk_by(|a, b| a.0 == b.0));
    let (blocks, mut rank, mut current, mut last) = (cells.to_vec(), 0, 0, 0);
    for (k, moment) in moments.iter().enumerate().filter(|_| moments.len() > 1) {
        let is_last_chance = last == 0 && k + 1 == moments.len();
        last +=
            usize::from(std::mem::replace(&mut current, blocks[rank]) != current || is_last_chance);
        moment.iter().for_each(|&(_, row): &(f64, usize)| cells[row] = last as u32);
        rank += moment.len();
    }
    Some(last).filter(|&last| last > 0)
}

fn check_count(count: usize, least: usize, most: usize, bound: &str) -> Result<()> {
    if (least..=most).contains(&count) {
        return Ok(());
    }
    let requirement = format!("at least {least}, and at most {most}, {bound}");
    Err(Error::parameter(Setting::Folds, count as f64, requirement))
}

/// The fold of each group: from the largest group down, each joins the smallest fold.
fn balance(groups: impl Iterator<Item = usize>, count: usize) -> Result<BTreeMap<usize, u32>> {
    let mut sizes = BTreeMap::new();
    groups.for_each(|group| *sizes.entry(group).or_insert(0usize) += 1);
    check_count(count, 2, sizes.len(), "the number of groups")?;
    let mut sizes: Vec<(usize, usize)> = sizes.into_iter().collect();
    sizes.sort_by_key(|&(_, size)| std::cmp::Reverse(size));
    let mut folds: std::collections::BTreeSet<(usize, u32)> =
        (0..count as u32).map(|fold| (0, fold)).collect();
    let place = |(group, size): (usize, usize)| {
        let (filled, fold) = folds.pop_first().expect("there are at least two folds");
        folds.insert((filled + size, fold));
        (group, fold)
    };
    Ok(sizes.into_iter().map(place).collect())
}

/// Splits that are an ordinary partition become cells, which need only one pass.
fn custom_layout(splits: &Arc<[Split]>, rows: usize) -> Result<Layout> {
    if splits.is_empty() {
        return Err(Error::Empty { what: Missing::Splits });
    }
    let mut ids = vec![NOWHERE; rows];
    let mut partition = splits.iter().map(|split| split.test.len()).sum::<usize>() == rows;
    for (k, split) in splits.iter().enumerate() {
        if let Some(&row) = split.train.iter().chain(&split.test).find(|&&row| row >= rows) {
            let requirement = format!("below {rows}, the number of rows");
            return Err(Error::parameter(format!("a row of split {k}"), row as f64, requirement));
        }
        split
            .test
            .iter()
            .for_each(|&row| partition &= std::mem::replace(&mut ids[row], k as u32) == NOWHERE);
    }
    let trains_on_the_rest = |(k, split): (usize, &Split)| {
        let mut seen = vec![false; rows];
        split.train.len() + split.test.len() == rows
            && split
                .train
                .iter()
                .all(|&row| ids[row] != k as u32 && !std::mem::replace(&mut seen[row], true))
    };
    Ok(match partition && splits.len() > 1 && splits.iter().enumerate().all(trains_on_the_rest) {
        true => Layout::Cells { ids: ids.into(), count: splits.len(), forward: false },
        false => Layout::Custom(splits.clone()),
    })
}

impl Layout {
    pub fn splits(&self) -> usize {
        match self {
            Layout::Cells { count, forward, .. } => count - usize::from(*forward),
            Layout::Custom(splits) => splits.len(),
        }
    }

    /// The cell that `split` holds out, and whether it trains on a given cell.
    pub fn cells(&self, split: usize) -> (usize, impl Fn(usize) -> bool + Copy + use<>) {
        let forward = matches!(self, Layout::Cells { forward: true, .. });
        let test = split + usize::from(forward);
        (test, move |cell| if forward { cell < test } else { cell != test })
    }

    /// The rows of `source` that `split` trains on, or else those that it holds out.
    pub fn rows<'a>(
        &self,
        source: &Source<'a>,
        split: usize,
        training: bool,
    ) -> Result<Source<'a>> {
        match self {
            Layout::Cells { ids, .. } => {
                let (ids, (test, trains_on)) = (ids.clone(), self.cells(split));
                let takes =
                    move |cell: usize| if training { trains_on(cell) } else { cell == test };
                source.subset(move |row| f64::from(takes(ids[row] as usize)))
            }
            Layout::Custom(splits) => {
                let mut counts = vec![0u32; source.all_rows()];
                let rows = if training { &splits[split].train } else { &splits[split].test };
                rows.iter().for_each(|&row| counts[row] += 1);
                source.subset(move |row| f64::from(counts[row]))
            }
        }
    }
}
