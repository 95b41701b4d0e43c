//! Which columns are read, for what, and as which type.

use crate::cell::Gaps;
use crate::error::{Error, Result, listed};
use crate::options::{Decimal, Options};
use crate::parse::{Content, Field, Kind, Plan, Role, Survey};
use crate::source::Source;

/// The columns that the options select, by role.
pub struct Roles {
    columns: Vec<(usize, Role)>,
    /// For each column: whether it is read, is in `--categorical`, and is asked for by name.
    wanted: Vec<bool>,
    categorical: Vec<bool>,
    pub named: Vec<bool>,
}

impl Roles {
    pub fn assign(source: &Source, options: &Options) -> Result<Self> {
        if options.targets.is_empty() {
            let names = listed(&source.names);
            return Err(Error::Usage(format!("name the column to predict with --target: {names}")));
        }
        let width = source.names.len();
        let (mut claimed, mut columns) = (vec![None; width], Vec::new());
        for (option, names, role) in [
            ("--target", &options.targets[..], Some(Role::Target)),
            ("--weights", options.weights.as_slice(), Some(Role::Weight)),
            ("--groups", options.groups.as_slice(), Some(Role::Group)),
            ("--features", &options.features, Some(Role::Feature)),
            ("--drop", &options.drop, None),
        ] {
            for name in names {
                let column = source.find(option, name)?;
                match claimed[column].replace(option) {
                    None => columns.extend(role.map(|role| (column, role))),
                    // These are no features in any case.
                    Some("--weights" | "--groups" | "--drop") if role.is_none() => {}
                    Some(other) => {
                        let problem = format!("{name:?} is named in {other} and again in {option}");
                        return Err(Error::Usage(problem));
                    }
                }
            }
        }
        let mut named: Vec<_> = claimed.iter().map(Option::is_some).collect();
        if options.features.is_empty() {
            columns.extend((0..width).filter(|&j| !named[j]).map(|j| (j, Role::Feature)));
        }
        columns.sort_by_key(|&(_, role)| role);
        let (mut wanted, mut categorical) = (vec![false; width], vec![false; width]);
        for name in &options.categorical {
            let column = source.find("--categorical", name)?;
            (categorical[column], named[column]) = (true, true);
        }
        for &(column, role) in &columns {
            source.check_flat(column)?;
            wanted[column] = true;
            categorical[column] |=
                role == Role::Group || (role == Role::Target && options.classify);
        }
        Ok(Roles { columns, wanted, categorical, named })
    }

    /// For each column, whether its type is open.
    pub fn untyped(&self) -> Vec<bool> {
        self.wanted
            .iter()
            .zip(&self.categorical)
            .map(|(&wanted, &known)| wanted && !known)
            .collect()
    }

    /// Plans a reading. Unless the survey is complete, a cell that belies it fails the reading.
    pub fn plan(
        &self,
        source: &Source,
        survey: &Survey,
        options: &Options,
        notices: &mut Vec<String>,
    ) -> Result<Plan> {
        let mut fields = Vec::with_capacity(self.columns.len());
        let mut guessed_empty = vec![false; source.names.len()];
        let (mut row_names, mut dates, mut empty) = (Vec::new(), Vec::new(), Vec::new());
        for &(column, role) in &self.columns {
            let name = &source.names[column];
            let optional = role == Role::Feature && !self.named[column];
            let kind = match survey.content(column) {
                Content::Numbers { unit } if role == Role::Weight => {
                    Kind::Number { unit: unit.into() }
                }
                _ if role == Role::Weight => Kind::Number { unit: String::new() },
                _ if self.categorical[column] => Kind::Text { guess: false },
                Content::Nothing if role == Role::Feature => {
                    guessed_empty[column] = !survey.complete;
                    empty.extend(Some(name).filter(|_| !source.header[column].is_empty()));
                    continue;
                }
                _ if optional && source.is_row_names(column) => {
                    row_names.push(name);
                    continue;
                }
                Content::Dates if optional => {
                    dates.push(name);
                    continue;
                }
                Content::Nothing => Kind::Number { unit: String::new() },
                Content::Numbers { unit } => Kind::Number { unit: unit.into() },
                Content::Dates | Content::Words => Kind::Text { guess: !survey.complete },
            };
            if role == Role::Target && matches!(kind, Kind::Text { .. }) {
                check_class_target(name, options)?;
            }
            fields.push(Field { column, name: name.clone(), role, kind });
        }
        let decimal =
            options.format.decimal.map_or_else(|| survey.decimal(source), |d| Ok(Some(d)))?;
        if decimal == Some(Decimal::Comma) && options.format.decimal.is_none() {
            notices.push("read numbers with a decimal comma (--decimal)".into());
        }
        for (names, what) in [(row_names, "row names"), (dates, "dates")] {
            if !names.is_empty() {
                notices.push(format!("left out {what}: {} (--features)", listed(&names)));
            }
        }
        if !empty.is_empty() {
            notices.push(format!("left out empty columns: {}", listed(&empty)));
        }
        let mut plan =
            Plan::new(source.names.len(), fields, Gaps::new(&options.format.na), decimal);
        plan.guessed_empty = guessed_empty;
        (plan.missing, plan.log_target) = (options.missing, options.log_target);
        Ok(plan)
    }
}

fn check_class_target(name: &str, options: &Options) -> Result<()> {
    if options.targets.len() > 1 {
        return Err(Error::column(name, "holds classes, so it must be the only target"));
    }
    if options.log_target {
        return Err(Error::column(name, "holds classes, and --log-target needs numbers"));
    }
    Ok(())
}
