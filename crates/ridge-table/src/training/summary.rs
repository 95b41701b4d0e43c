//! What the kept rows hold, slot by slot, in memory that does not grow with them.

use rayon::slice::ParallelSliceMut;

use crate::cell::MISSING_LEVEL;
use crate::error::counted;
use crate::parse::{Block, Dropped, KEY_BITS, KeyMap, Kind, Level, Plan, Role, key};

pub const MAX_LEVELS: usize = 1_000_000;
const MAX_LEVEL_BYTES: usize = 256 << 20;
/// What a column keeps at first. Most with more are free text, which will be left out.
const USUAL_LIMITS: (usize, usize) = (10_000, 1 << 20);
/// About the most that a [`Levels`] takes within the usual limits.
pub const LEVELS_MEMORY: usize = 2 * USUAL_LIMITS.1;
/// Enough keys to estimate the number of levels to about 2%.
const SAMPLED_KEYS: usize = 4096;

/// The numbers of one slot.
#[derive(Clone, Copy, Debug)]
pub struct Numbers {
    /// The weight and the weighted mean of those present.
    pub weight: f64,
    pub mean: f64,
    pub min: f64,
    pub max: f64,
    pub missing: usize,
}

impl Numbers {
    const NONE: Self =
        Numbers { weight: 0.0, mean: 0.0, min: f64::INFINITY, max: f64::NEG_INFINITY, missing: 0 };

    fn merge(&mut self, other: &Numbers) {
        if other.weight > 0.0 {
            self.weight += other.weight;
            self.mean += (other.mean - self.mean) * (other.weight / self.weight);
        }
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        self.missing += other.missing;
    }
}

/// The levels of one slot. Past the limits, only a sample of their keys is kept, to count them.
#[derive(Clone, Default)]
pub struct Levels {
    seen: KeyMap<Level>,
    bytes: usize,
    /// One key in 2^`thinning` is kept.
    thinning: u32,
    /// The number of levels when a limit was passed.
    passed_at: usize,
    /// Whether it keeps up to the true limits, and not the usual ones.
    is_large: bool,
    /// Two levels with one key, which a million of them have once in 20,000 tables.
    pub clash: Option<[String; 2]>,
}

impl Levels {
    fn add(&mut self, key: u64, mut level: Level) {
        if key >> (KEY_BITS - self.thinning) != 0 {
            return;
        }
        if let Some(known) = self.seen.get_mut(&key) {
            known.weight += level.weight;
            if self.thinning == 0 && known.text != level.text {
                self.clash = Some([known.text.clone(), level.text]);
            }
            return;
        }
        if self.thinning > 0 {
            level.text = String::new();
        }
        self.bytes += level.text.len();
        self.seen.insert(key, level);
        let (most, most_bytes) =
            if self.is_large { (MAX_LEVELS, MAX_LEVEL_BYTES) } else { USUAL_LIMITS };
        if self.seen.len() > if self.thinning == 0 { most } else { SAMPLED_KEYS }
            || self.bytes > most_bytes
        {
            if self.thinning == 0 {
                self.passed_at = self.seen.len();
            }
            (self.thinning, self.bytes) = (self.thinning + 1, 0);
            self.seen.retain(|key, level| {
                level.text = String::new();
                key >> (KEY_BITS - self.thinning) == 0
            });
        }
    }

    /// Their number: an estimate, if they passed the limits.
    pub fn count(&self) -> usize {
        (self.seen.len() << self.thinning).max(self.passed_at)
    }

    /// Whether they passed the usual limits, and may yet be within the true ones.
    pub fn need_room(&self) -> bool {
        self.thinning > 0 && !self.is_large && self.count() <= MAX_LEVELS + MAX_LEVELS / 8
    }

    /// How many there are, in words that hold even past the limits.
    pub fn described(&self) -> String {
        match self.passed_at {
            0 => counted(self.seen.len(), "level"),
            _ if !self.is_large && self.count() <= MAX_LEVELS => {
                format!("about {} levels", self.count())
            }
            1..=MAX_LEVELS if self.is_large => "levels of over 256 MiB of text in all".into(),
            _ => format!("over {MAX_LEVELS} levels"),
        }
    }

    /// The levels, by value if all are numbers and else by text, unless they passed the limits.
    pub fn sorted(&self) -> Option<Vec<Level>> {
        let mut levels: Vec<_> = self.seen.values().cloned().collect();
        levels.par_sort_unstable_by(|a, b| a.text.cmp(&b.text));
        let value = |level: &Level| match &*level.text {
            MISSING_LEVEL => Some(f64::INFINITY),
            text => text.parse::<f64>().ok(),
        };
        if levels.iter().all(|level| value(level).is_some()) {
            // The bits of a float, in an order that is that of its value.
            let rank = |bits: i64| bits ^ ((bits >> 63).cast_unsigned() >> 1).cast_signed();
            levels.sort_by_cached_key(|level| {
                rank(value(level).unwrap_or(0.0).to_bits().cast_signed())
            });
        }
        (self.thinning == 0).then_some(levels)
    }
}

/// A block and its own summary, which a worker makes while the block is in its cache.
#[derive(Default)]
pub struct Summed {
    pub block: Block,
    numbers: Vec<Numbers>,
}

impl Summed {
    pub fn sum(&mut self, plan: &Plan) {
        let Block { values, levels, .. } = &mut self.block;
        let (width, weight_slot) = (plan.width(), plan.slot(Role::Weight));
        let rows =
            || values.chunks_exact(width).map(|row| (row, weight_slot.map_or(1.0, |j| row[j])));
        // Sums about a value of the column lose nothing to a large mean.
        let first = |j: usize| rows().map(|(row, _)| row[j]).find(|x| !x.is_nan()).unwrap_or(0.0);
        let origins: Vec<_> = (0..width).map(first).collect();
        let (mut mins, mut maxes) = (vec![f64::INFINITY; width], vec![f64::NEG_INFINITY; width]);
        let mut sums = vec![0.0; width];
        for (row, weight) in rows() {
            let totals = sums.iter_mut().zip(&mut mins).zip(&mut maxes);
            for (((sum, min), max), (&x, origin)) in totals.zip(row.iter().zip(&origins)) {
                *sum += weight * (x - origin);
                *min = if x < *min { x } else { *min };
                *max = if x > *max { x } else { *max };
            }
        }
        let total: f64 = rows().map(|(_, weight)| weight).sum();
        self.numbers.clear();
        for (j, field) in plan.fields.iter().enumerate() {
            let (mut sum, mut weight, mut missing) = (sums[j], total, 0);
            // A gap spoils the quick sum, so such a column is summed again.
            if sum.is_nan() {
                (sum, weight) = (0.0, 0.0);
                for (row, row_weight) in rows() {
                    if row[j].is_nan() {
                        missing += 1;
                    } else {
                        sum += row_weight * (row[j] - origins[j]);
                        weight += row_weight;
                    }
                }
            }
            if matches!(field.kind, Kind::Text { .. }) && field.role != Role::Group {
                let gap = key(MISSING_LEVEL);
                for (row, weight) in rows() {
                    levels[j].entry(row[j] as u64).and_modify(|level| level.weight += weight);
                    missing += usize::from(row[j] as u64 == gap);
                }
            }
            let (mean, min, max) = (origins[j] + sum / weight, mins[j], maxes[j]);
            self.numbers.push(Numbers { weight, mean, min, max, missing });
        }
    }
}

pub struct Summary {
    pub numbers: Vec<Numbers>,
    pub levels: Vec<Levels>,
    pub dropped: Dropped,
}

impl Summary {
    /// For each slot, whether it is `large`: known to need more than the usual room for levels.
    pub fn new(large: &[bool]) -> Self {
        let levels =
            large.iter().map(|&is_large| Levels { is_large, ..Levels::default() }).collect();
        let numbers = vec![Numbers::NONE; large.len()];
        Summary { numbers, levels, dropped: Dropped::default() }
    }

    pub fn add(&mut self, Summed { block, numbers }: &mut Summed) {
        self.numbers.iter_mut().zip(numbers).for_each(|(all, more)| all.merge(more));
        for (all, more) in self.levels.iter_mut().zip(&mut block.levels) {
            // A level of weight 0 occurs only in dropped rows.
            let kept = more.drain().filter(|(_, level)| level.weight > 0.0);
            kept.for_each(|(key, level)| all.add(key, level));
        }
        self.dropped += block.dropped;
    }
}
