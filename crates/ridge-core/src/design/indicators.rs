//! The longest run of sparse columns of which no row has two, as the levels of a category are.
//! Their Gram matrix is diagonal as long as they are not centred.

use crate::data::Sparse;

/// A shorter run saves too little to be worth a look.
const LEAST_COLUMNS: usize = 100;
/// A column that one row in this many has is taken to occur with every level.
const COMMON: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Indicators {
    pub start: usize,
    pub end: usize,
    /// About how many pairs of the other columns meet, summed over the rows and over the levels.
    pub pairs: usize,
}

impl Indicators {
    pub fn find(x: &Sparse<'_>) -> Option<Indicators> {
        let p = x.cols();
        if p < LEAST_COLUMNS || x.rows() == 0 {
            return None;
        }
        // For each column, the nearest after it that shares a row with it.
        let (mut next, mut counts) = (vec![p as u32; p], vec![0_usize; p]);
        for i in 0..x.rows() {
            let columns = x.row(i).0;
            columns
                .windows(2)
                .for_each(|pair| next[pair[0] as usize] = next[pair[0] as usize].min(pair[1]));
        }
        let (mut end, mut best) = (p, 0..0);
        for start in (0..p).rev() {
            end = end.min(next[start] as usize);
            best = if end - start >= best.len() { start..end } else { best };
        }
        if best.len() < LEAST_COLUMNS.max(p / 8) {
            return None;
        }
        (0..x.rows()).flat_map(|i| x.row(i).0).for_each(|&j| counts[j as usize] += 1);
        let others = || counts[..best.start].iter().chain(&counts[best.end..]);
        let common = others().filter(|&&count| COMMON * count >= x.rows()).count();
        let rare: usize = others().filter(|&&count| COMMON * count < x.rows()).sum();
        let met = |rows: usize| {
            (1 + common + rows.saturating_mul(rare) / x.rows()).min(p - best.len() + 1)
        };
        let by_row = x.rows() * (1 + others().sum::<usize>() / x.rows()).pow(2);
        let pairs = counts[best.clone()]
            .iter()
            .map(|&rows| met(rows).pow(2))
            .fold(by_row, usize::saturating_add);
        Some(Indicators { start: best.start, end: best.end, pairs })
    }

    pub fn len(&self) -> usize {
        self.end - self.start
    }
}
