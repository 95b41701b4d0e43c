//! What one column holds, counted cell by cell.

use foldhash::HashSet;

use super::key;
use crate::cell::{
    Amount, Gaps, clean, is_date, is_number, leading_number, order_of, outer_fields, same_unit,
};
use crate::options::{DateOrder, Decimal};

/// Matching dates is slow, so only this many words of a column are tried in each chunk.
const DATE_TRIALS: usize = 20;
/// Beside this many different numbers, a lone word such as `unknown` is a stray, however frequent.
const VARIED_NUMBERS: usize = 5;
/// This many different amounts are measurements. Fewer may be levels, as `6 months` and `1 year`.
const VARIED_AMOUNTS: usize = 16;
const MAX_UNITS: usize = 8;

/// Text is nearly all distinct when it has this share of levels to cells.
pub const DISTINCT_SHARE: f64 = 0.9;
const MAX_SPELLINGS: usize = 10_000;

/// What a column mostly holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content<'a> {
    Nothing,
    Numbers { unit: &'a str },
    Dates,
    Words,
}

#[derive(Clone, Default)]
pub struct Counts {
    numbers: usize,
    words: usize,
    /// Cells such as `None`: a gap among numbers, and a level among words.
    placeholders: usize,
    /// The words that are well-known quantities, such as `5 kg`.
    quantities: usize,
    /// A few of the different numbers and words, by their keys.
    some_numbers: Few<VARIED_NUMBERS>,
    some_words: Few<VARIED_AMOUNTS>,
    date_trials: usize,
    dates: usize,
    /// What the first date to show an order shows, and the first that could have either.
    pub date_order: Option<DateOrder>,
    pub doubtful_date: Option<Doubt>,
    /// A bit for each value of the first field of dates such as 21-03-04, and of the last.
    outer_fields: [u128; 2],
    /// The first currency or `%`.
    symbol: Option<String>,
    /// The first few words to follow a number, and the cells that have each.
    units: Vec<(String, usize)>,
    /// Numbers that only a decimal point, or only a decimal comma, can explain.
    pub points: usize,
    pub commas: usize,
    /// The first numbers that the two marks read differently: one that is in doubt in any file
    /// (`1,234`, `1.234 €`), and one that is only in a European file (`1.234`).
    pub doubts: [Option<Doubt>; 2],
    /// Kept only where the file stores the column as text.
    pub spellings: Option<Box<Spellings>>,
}

/// A line, and the text of a cell on it.
pub type Doubt = (u64, String);

/// The first `N` different keys.
#[derive(Clone, Default)]
struct Few<const N: usize>(Vec<u64>);

impl<const N: usize> Few<N> {
    fn add(&mut self, key: impl FnOnce() -> u64) {
        if !self.is_full() {
            let key = key();
            self.0.extend(Some(key).filter(|key| !self.0.contains(key)));
        }
    }

    fn merge(&mut self, later: &Self) {
        later.0.iter().for_each(|&key| self.add(|| key));
    }

    fn is_full(&self) -> bool {
        self.0.len() == N
    }
}

/// How the plain numbers of a text column are spelt.
#[derive(Clone, Default)]
pub struct Spellings {
    cells: usize,
    distinct: HashSet<u64>,
    /// Whether one starts as `02134` does, and whether one ends as `3.10` does.
    leading_zero: bool,
    trailing_zero: bool,
    decimals: Few<2>,
}

impl Spellings {
    pub fn is_empty(&self) -> bool {
        self.cells == 0
    }

    fn add(&mut self, number: &[u8]) {
        let text = str::from_utf8(number).unwrap_or_default();
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        self.cells += 1;
        self.distinct.insert(key(text));
        self.leading_zero |= whole.len() > 1 && whole.starts_with('0');
        self.trailing_zero |= fraction.len() > 1 && fraction.ends_with('0');
        self.decimals.add(|| fraction.len() as u64);
    }

    fn merge(&mut self, later: Spellings) {
        self.cells += later.cells;
        if self.distinct.len() <= MAX_SPELLINGS {
            self.distinct.extend(later.distinct);
        }
        self.leading_zero |= later.leading_zero;
        self.trailing_zero |= later.trailing_zero;
        self.decimals.merge(&later.decimals);
    }

    /// Whether they repeat, and either have up to `few` values or are spelt as no one format would
    /// write numbers.
    pub fn are_codes(&self, few: usize) -> bool {
        let distinct = self.distinct.len();
        let padded = self.leading_zero || (self.trailing_zero && self.decimals.is_full());
        let repeat =
            distinct <= MAX_SPELLINGS && (distinct as f64) < DISTINCT_SHARE * self.cells as f64;
        repeat && (padded || (distinct <= few && 2 * distinct <= self.cells))
    }
}

impl Counts {
    pub fn add_number(&mut self, value: f64, gaps: &Gaps) {
        if !gaps.has_number(value) {
            self.numbers += 1;
            self.some_numbers.add(|| value.to_bits());
        }
    }

    pub fn add(&mut self, bytes: &[u8], line: u64, gaps: &Gaps) {
        if let Some((value, length)) = leading_number(bytes, Decimal::Point)
            && length == bytes.len()
        {
            self.spellings.iter_mut().for_each(|spellings| spellings.add(bytes));
            // Once a column has shown its decimal point, its plain numbers have no more to tell.
            let pointed = bytes.contains(&b'.');
            if self.points > 0 || !pointed {
                self.points += usize::from(pointed);
                return self.add_number(value, gaps);
            }
        }
        let text = &*clean(bytes);
        if gaps.has_placeholder(text) {
            self.placeholders += usize::from(!gaps.has_word(text));
        } else if Amount::split(text).map_or_else(
            // An infinity is a number, so that it is refused.
            || is_number(text),
            |amount| self.add_amount(&amount, text, line),
        ) {
            self.numbers += 1;
            self.some_numbers.add(|| key(text));
        } else {
            self.words += 1;
            self.some_words.add(|| key(text));
            match order_of(text) {
                Some(None) if self.doubtful_date.is_none() => {
                    self.doubtful_date = Some((line, text.into()))
                }
                order => self.date_order = self.date_order.or(order.flatten()),
            }
            for (seen, field) in
                self.outer_fields.iter_mut().zip(outer_fields(text).into_iter().flatten())
            {
                *seen |= 1 << field;
            }
            if self.date_trials < DATE_TRIALS {
                self.date_trials += 1;
                self.dates += usize::from(is_date(text));
            }
        }
    }

    /// Whether the first field of its dates looks more like a year than the last: it is never a month,
    /// and has fewer values than the last, which could be days.
    pub fn may_start_with_year(&self) -> bool {
        let [first, last] = self.outer_fields;
        first.trailing_zeros() > 12 && last >> 32 == 0 && first.count_ones() < last.count_ones()
    }

    /// Returns whether the cell counts as a number.
    fn add_amount(&mut self, amount: &Amount<'_>, text: &str, line: u64) -> bool {
        let (by_comma, dollars) = (text.contains(','), matches!(amount.unit, "$" | "£"));
        match (amount.value(Decimal::Point), amount.value(Decimal::Comma)) {
            (None, None) if !amount.is_money() => return false,
            (Some(_), None) => self.points += 1,
            (None, Some(_)) => self.commas += 1,
            (point, comma) if point == comma => {}
            _ if by_comma && dollars => self.points += 1,
            _ => {
                let always = by_comma || (amount.is_money() && !dollars);
                let doubt = || (line, text.into());
                self.doubts[usize::from(!always)].get_or_insert_with(doubt);
            }
        }
        if amount.has_word() {
            self.quantities += usize::from(amount.is_measure());
            self.add_unit(amount.unit, 1);
            return false;
        }
        if self.symbol.is_none() && !amount.unit.is_empty() {
            self.symbol = Some(amount.unit.into());
        }
        true
    }

    fn add_unit(&mut self, unit: &str, cells: usize) {
        match self.units.iter().position(|(known, _)| same_unit(known, unit)) {
            Some(known) => self.units[known].1 += cells,
            None if self.units.len() < MAX_UNITS => self.units.push((unit.into(), cells)),
            None => {}
        }
    }

    pub fn merge(&mut self, later: Counts) {
        self.numbers += later.numbers;
        self.words += later.words;
        self.placeholders += later.placeholders;
        self.quantities += later.quantities;
        self.some_numbers.merge(&later.some_numbers);
        self.some_words.merge(&later.some_words);
        self.date_trials += later.date_trials;
        self.dates += later.dates;
        self.outer_fields = [0, 1].map(|k| self.outer_fields[k] | later.outer_fields[k]);
        self.date_order = self.date_order.or(later.date_order);
        self.doubtful_date = self.doubtful_date.take().or(later.doubtful_date);
        self.points += later.points;
        self.commas += later.commas;
        self.symbol = self.symbol.take().or(later.symbol);
        later.units.iter().for_each(|(unit, cells)| self.add_unit(unit, *cells));
        for (doubt, later) in self.doubts.iter_mut().zip(later.doubts) {
            *doubt = doubt.take().or(later);
        }
        if let Some(later) = later.spellings {
            self.spellings.get_or_insert_default().merge(*later);
        }
    }

    /// The commonest unit, if the column is one of amounts. Any other unit is then an error.
    fn unit(&self) -> Option<&str> {
        let mut units = Vec::from_iter(&self.units);
        units.sort_by_key(|(_, cells)| std::cmp::Reverse(*cells));
        let top = |count: usize| units.iter().take(count).map(|(_, cells)| cells).sum::<usize>();
        let is_most = |cells: usize| 2 * cells > self.words + self.numbers;
        let holds = (is_most(self.quantities + self.numbers) && self.quantities > self.numbers)
            || (is_most(top(1)) && top(MAX_UNITS) == self.words && 5 * top(1) > 4 * self.words)
            || (is_most(top(2)) && self.some_words.is_full());
        units.first().filter(|_| holds).map(|(unit, _)| &**unit)
    }

    pub fn content(&self) -> Content<'_> {
        let (numbers, words) = (self.numbers + self.quantities, self.words - self.quantities);
        let lone_word = self.some_words.0.len() == 1 && self.some_numbers.is_full();
        match self.unit() {
            _ if 2 * self.dates > self.date_trials && words >= numbers => Content::Dates,
            Some(unit) => Content::Numbers { unit },
            _ if numbers > words || lone_word => {
                Content::Numbers { unit: self.symbol.as_deref().unwrap_or("") }
            }
            _ if self.words + self.placeholders > 0 => Content::Words,
            _ => Content::Nothing,
        }
    }
}
