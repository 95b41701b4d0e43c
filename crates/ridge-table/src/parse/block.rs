//! Parses a chunk into rows of `f64`, and drops the rows that do not count.

use std::collections::hash_map::Entry;
use std::ops::Range;

use super::{KeyMap, key};
use crate::cell::{
    Amount, Gaps, MISSING_LEVEL, clean, is_number, is_optional, level, moment, order_of, same_unit,
};
use crate::error::{Error, Result, counted};
use crate::options::{DateOrder, Decimal, Missing};
use crate::source::{Chunk, Source, Type, Visitor};

/// What a column is for. The fields of a plan come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Feature,
    Target,
    Weight,
    Group,
    /// A date that only puts the rows in order.
    Time,
}

/// How a column's cells are read.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// As numbers, bare or with this unit. A gap is NaN.
    Number { unit: String },
    /// As the keys of levels. Where the type is a `guess`, a number disproves it.
    Text { guess: bool },
    /// As seconds since 1970. A gap is NaN.
    Date { order: Option<DateOrder> },
}

/// A column that is read.
#[derive(Clone, Debug)]
pub struct Field {
    pub column: usize,
    pub name: String,
    pub role: Role,
    pub kind: Kind,
}

/// How to read a table. A parsed row has a slot for each field, and then its line.
pub struct Plan {
    pub fields: Vec<Field>,
    /// For each column, its slot.
    slots: Vec<Option<usize>>,
    /// For each column, whether a plain number needs no further check.
    plain: Vec<bool>,
    /// For each column, whether it was left out on the guess that it is empty.
    pub guessed_empty: Vec<bool>,
    gaps: Gaps,
    /// For each file. Where no mark is known, a point is assumed and a comma is an error.
    decimals: Vec<Option<Decimal>>,
    pub missing: Missing,
    pub log_target: bool,
    /// Whether the table has dates, read or not.
    pub has_dates: bool,
}

impl Plan {
    pub fn new(source: &Source, fields: Vec<Field>, decimals: Vec<Option<Decimal>>) -> Self {
        let (columns, gaps) = (source.names.len(), source.gaps.clone());
        let (mut slots, mut plain) = (vec![None; columns], vec![false; columns]);
        for (slot, field) in fields.iter().enumerate() {
            slots[field.column] = Some(slot);
            plain[field.column] = matches!(&field.kind, Kind::Number { unit } if is_optional(unit));
        }
        let (guessed_empty, missing) = (vec![false; columns], Missing::Mean);
        Plan {
            fields,
            slots,
            plain,
            guessed_empty,
            gaps,
            decimals,
            missing,
            log_target: false,
            has_dates: false,
        }
    }

    /// For each column, whether its cells are looked at.
    pub fn wanted(&self) -> Vec<bool> {
        let columns = self.slots.iter().zip(&self.guessed_empty);
        columns.map(|(slot, &guessed)| slot.is_some() || guessed).collect()
    }

    /// The length of a parsed row.
    pub fn width(&self) -> usize {
        self.fields.len() + 1
    }

    /// The slots of the fields in that role.
    pub fn slots(&self, role: Role) -> Range<usize> {
        self.fields.partition_point(|field| field.role < role)
            ..self.fields.partition_point(|field| field.role <= role)
    }

    /// The slot of the one field in that role.
    pub fn slot(&self, role: Role) -> Option<usize> {
        self.slots(role).next()
    }

    fn number(&self, text: &str, unit: &str, decimal: Option<Decimal>) -> Result<f64, String> {
        const STRAY: &str = "is not a number; correct it, declare it missing with --na, \
                             or name the column in --categorical or --drop";
        const INFINITE: &str = "is infinite; correct it, or declare it missing with --na";
        if self.gaps.has_placeholder(text) {
            return Ok(f64::NAN);
        }
        let amount =
            Amount::split(text).ok_or_else(|| if is_number(text) { INFINITE } else { STRAY })?;
        let decimal = decimal.or((!text.contains(',')).then_some(Decimal::Point));
        let value = match decimal.and_then(|decimal| amount.value(decimal)) {
            Some(value) if value.is_finite() => Ok(value),
            Some(_) => Err(INFINITE),
            None if is_number(text) => Err("has a different decimal mark from the other numbers; \
                                            correct it, or give --decimal"),
            None => Err(STRAY),
        }?;
        // Beside 12%, a bare 15 could be 15% or 1500%, and beside 3.9k it could be 15 or 15k.
        let may_be_bare = is_optional(unit) || value == 0.0 || self.gaps.has_number(value);
        let remedy = "write them all alike, or name the column in --categorical or --drop";
        match (amount.unit, unit) {
            (own, _) if same_unit(own, unit) || (own.is_empty() && may_be_bare) => Ok(value),
            ("", _) => Err(format!("has no unit, but its column has {unit:?}; {remedy}")),
            (_, "") if amount.has_word() && !amount.is_measure() => Err(STRAY.into()),
            (_, "") => Err(format!("has a unit, but its column has none; {remedy}")),
            _ => Err(format!("is in a different unit from its column's {unit:?}; {remedy}")),
        }
    }
}

/// A level of a text column.
#[derive(Clone, Debug)]
pub struct Level {
    pub text: String,
    /// The total weight of its rows, once they are summed.
    pub weight: f64,
}

/// The counts of the rows that were dropped, by cause.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dropped {
    pub no_target: usize,
    pub no_weight: usize,
    pub no_feature: usize,
}

/// Parsed rows.
#[derive(Default)]
pub struct Block {
    /// The position of their file among the table's.
    pub part: usize,
    pub values: Vec<f64>,
    /// For each slot, the levels that its keys stand for.
    pub levels: Vec<KeyMap<Level>>,
    pub dropped: Dropped,
}

impl Block {
    /// Replaces the rows by those of `chunk`.
    pub fn parse(&mut self, source: &Source, chunk: &Chunk, plan: &Plan) -> Result<()> {
        self.values.clear();
        self.levels.resize_with(plan.fields.len(), KeyMap::default);
        self.levels.iter_mut().for_each(KeyMap::clear);
        (self.part, self.dropped) = (chunk.part, Dropped::default());
        let (row, targets) = (vec![0.0; plan.width()], plan.slots(Role::Target));
        let (weight, group) = (plan.slot(Role::Weight), plan.slot(Role::Group));
        let (block, line, fault, decimal) = (self, 0, None, plan.decimals[chunk.part]);
        let mut parser =
            Parser { source, block, plan, decimal, row, line, fault, targets, weight, group };
        source.visit(chunk, &mut parser)
    }
}

struct Parser<'a> {
    source: &'a Source,
    block: &'a mut Block,
    plan: &'a Plan,
    decimal: Option<Decimal>,
    row: Vec<f64>,
    line: u64,
    /// The row's first bad cell, which is no error if the row has no target, as a footnote has not.
    fault: Option<Error>,
    targets: Range<usize>,
    weight: Option<usize>,
    group: Option<usize>,
}

impl Parser<'_> {
    fn refuse(&self, slot: usize, problem: &str) -> Error {
        let value = self.row[slot];
        let text = if value.is_nan() { String::new() } else { value.to_string() };
        Error::cell(self.line, &self.plan.fields[slot].name, &text, problem)
    }

    fn key(&mut self, slot: usize, text: &str, guess: bool) -> Result<f64, String> {
        let Field { role, column, .. } = self.plan.fields[slot];
        let verbatim = self.source.declared[column].kind == Type::Text;
        let text = match if verbatim { text } else { level(text) } {
            text if !self.plan.gaps.has_word(text) => text,
            _ if role == Role::Feature => MISSING_LEVEL,
            _ => return Ok(f64::NAN),
        };
        // Each format has its own way to spell a truth value.
        let mut truths = ["true", "false"].into_iter().filter(|_| self.source.is_mixed);
        let text = truths.find(|truth| truth.eq_ignore_ascii_case(text)).unwrap_or(text);
        let key = key(text);
        if role != Role::Group
            && let Entry::Vacant(entry) = self.block.levels[slot].entry(key)
        {
            if guess && is_number(text) {
                return Err("is a number among words".into());
            }
            entry.insert(Level { text: text.into(), weight: 0.0 });
        }
        Ok(key as f64)
    }

    /// Checks the row, and tells whether it counts.
    fn admit(&mut self) -> Result<bool> {
        let fault = self.fault.take();
        if self.row[self.targets.clone()].iter().any(|target| target.is_nan()) {
            self.block.dropped.no_target += 1;
            return Ok(false);
        }
        fault.map_or(Ok(()), Err)?;
        if let Some(slot) = self.weight {
            if self.row[slot] == 0.0 {
                self.block.dropped.no_weight += 1;
                return Ok(false);
            } else if self.row[slot].is_nan() || self.row[slot] < 0.0 {
                return Err(self.refuse(slot, "is no weight; give a number of 0 or more"));
            }
        }
        if self.plan.missing != Missing::Mean
            && let Some(slot) = self.row[..self.targets.start].iter().position(|x| x.is_nan())
        {
            if self.plan.missing == Missing::Error {
                return Err(self.refuse(slot, "is missing; fill it, or use --missing mean or drop"));
            }
            self.block.dropped.no_feature += 1;
            return Ok(false);
        }
        if let Some(slot) = self.group.filter(|&slot| self.row[slot].is_nan()) {
            return Err(self.refuse(slot, "is missing; give every row a group"));
        }
        Ok(true)
    }
}

impl Visitor for Parser<'_> {
    fn decimal(&self) -> Option<Decimal> {
        self.decimal.or(Some(Decimal::Point))
    }

    #[inline(always)]
    fn takes_number(&self, column: usize) -> bool {
        self.plan.plain[column]
    }

    #[inline(always)]
    fn number(&mut self, column: usize, value: f64) {
        if let Some(slot) = self.plan.slots[column] {
            self.row[slot] = value;
        }
    }

    fn start_row(&mut self, line: u64) {
        self.line = line;
    }

    fn text(&mut self, column: usize, bytes: &[u8]) -> Result<()> {
        let plan = self.plan;
        let Some(slot) = plan.slots[column] else {
            if plan.guessed_empty[column] && !plan.gaps.has_word(&clean(bytes)) {
                return Err(Error::row(self.line, "fills a column that seemed empty"));
            }
            return Ok(());
        };
        let (field, text) = (&plan.fields[slot], clean(bytes));
        let value = match &field.kind {
            Kind::Text { guess } => self.key(slot, &text, *guess),
            Kind::Date { .. } if plan.gaps.has_placeholder(&text) => Ok(f64::NAN),
            Kind::Date { order: None } if order_of(&text).is_some() => {
                Err("needs the order of day and month; give --day-first or --month-first".into())
            }
            Kind::Date { order } => {
                moment(&text, order.unwrap_or(DateOrder::DayFirst)).ok_or_else(|| {
                    "is no date, or has day and month in another order than the rest; write it as \
                 2021-12-31, declare it missing with --na, or name the column in --categorical or --drop"
                        .into()
                })
            }
            Kind::Number { unit } => {
                let decimal = self.decimal.unwrap_or(Decimal::Point);
                match crate::cell::leading_number(text.as_bytes(), decimal) {
                    Some((value, length)) if length == text.len() && plan.plain[column] => {
                        Ok(value)
                    }
                    _ => plan.number(&text, unit, self.decimal),
                }
            }
        };
        match value.map_err(|problem| Error::cell(self.line, &field.name, &text, problem)) {
            Ok(value) => self.row[slot] = value,
            Err(error) if matches!(field.role, Role::Feature | Role::Time) => {
                _ = self.fault.get_or_insert(error)
            }
            Err(error) => return Err(self.fault.take().unwrap_or(error)),
        }
        Ok(())
    }

    fn end_row(&mut self) -> Result<()> {
        if !self.plan.gaps.numbers().is_empty() {
            for (value, field) in self.row.iter_mut().zip(&self.plan.fields) {
                if self.plan.gaps.has_number(*value) && field.role != Role::Weight {
                    *value = f64::NAN;
                }
            }
        }
        if !self.admit()? {
            return Ok(());
        }
        for slot in self.targets.clone().filter(|_| self.plan.log_target) {
            self.row[slot] =
                logarithm(self.row[slot]).map_err(|problem| self.refuse(slot, problem))?;
        }
        self.row[self.plan.fields.len()] = self.line as f64;
        self.block.values.extend_from_slice(&self.row);
        Ok(())
    }
}

/// ln y, or why there is none.
pub fn logarithm(y: f64) -> Result<f64, &'static str> {
    if y > 0.0 { Ok(y.ln()) } else { Err("has no logarithm; --log-target needs targets above 0") }
}

impl Dropped {
    /// A line for each cause.
    pub fn notices(self) -> Vec<String> {
        let causes = [
            (self.no_target, "with no target"),
            (self.no_weight, "of weight 0"),
            (self.no_feature, "with a missing feature"),
        ];
        let causes = causes.into_iter().filter(|(rows, _)| *rows > 0);
        causes.map(|(rows, cause)| format!("dropped {} {cause}", counted(rows, "row"))).collect()
    }
}

impl std::ops::AddAssign for Dropped {
    fn add_assign(&mut self, more: Dropped) {
        self.no_target += more.no_target;
        self.no_weight += more.no_weight;
        self.no_feature += more.no_feature;
    }
}
