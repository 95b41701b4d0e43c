//! Which columns are read, for what, and as which type.

use std::collections::HashSet;

use crate::error::{Error, Result, about, listed};
use crate::options::{Decimal, Options};
use crate::parse::{Content, Field, Kind, Plan, Role, Survey};
use crate::source::{Source, Type};

/// Digits that a file stores as text are levels if they have up to this many values.
const FEW_CODES: usize = 12;

/// The columns that the options select, by role.
pub struct Roles {
    columns: Vec<(usize, Role)>,
    /// For each column: whether it is read, is in `--categorical`, and is asked for by name.
    wanted: Vec<bool>,
    pub categorical: Vec<bool>,
    pub named: Vec<bool>,
    dated: Vec<bool>,
}

impl Roles {
    pub fn assign(source: &Source, options: &Options) -> Result<Self> {
        if options.targets.is_empty() {
            let names = listed(&source.names);
            return Err(Error::Usage(format!("name the column to predict with --target: {names}")));
        }
        let width = source.names.len();
        let (mut claimed, mut columns) = (vec![None; width], Vec::new());
        let lists = [
            ("--target", &options.targets[..], Some(Role::Target)),
            ("--weights", options.weights.as_slice(), Some(Role::Weight)),
            ("--groups", options.groups.as_slice(), Some(Role::Group)),
            ("--drop", &options.drop, None),
            ("--features", &options.features, Some(Role::Feature)),
        ];
        let names = lists.iter().flat_map(|list| list.1);
        let by_name: HashSet<_> = names.filter_map(|name| source.names.position(name)).collect();
        for (option, names, role) in lists {
            let free = |j: usize| claimed[j].is_none() && !by_name.contains(&j);
            let selected = match (role, names) {
                (Some(Role::Weight | Role::Group), [name]) => {
                    vec![source.names.find(option, name)?]
                }
                _ => source.names.select(option, names, free)?,
            };
            for column in selected {
                match claimed[column].replace(option) {
                    None => columns.extend(role.map(|role| (column, role))),
                    // These are no features in any case.
                    Some("--weights" | "--groups" | "--drop") if role.is_none() => {}
                    Some(other) => {
                        let name = &source.names[column];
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
        let is_feature = |j: usize| matches!(claimed[j], None | Some("--features"));
        for column in source.names.select("--categorical", &options.categorical, is_feature)? {
            (categorical[column], named[column]) = (true, true);
        }
        let mut dated = vec![false; width];
        for column in source.names.select("--dates", &options.dates, is_feature)? {
            if !is_feature(column) || categorical[column] {
                let name = &source.names[column];
                return Err(Error::Usage(format!(
                    "{name:?} is named in --dates, and is dropped or has another role"
                )));
            }
            if !columns.contains(&(column, Role::Feature)) {
                columns.insert(
                    columns.partition_point(|other| other.1 == Role::Feature),
                    (column, Role::Feature),
                );
            }
            (dated[column], named[column]) = (true, true);
        }
        // A column that is no feature may still give the order of the rows.
        let is_spare = |&j: &usize| !named[j] && source.check_readable(j, "").is_ok();
        if options.by_time && !options.features.is_empty() {
            columns.extend((0..width).filter(is_spare).map(|j| (j, Role::Time)));
        }
        for &(column, role) in &columns {
            let otherwise =
                if role == Role::Feature { ", or leave it out with --drop" } else { "" };
            source.check_readable(column, otherwise)?;
            wanted[column] = true;
            categorical[column] |=
                role == Role::Group || (role == Role::Target && options.classify);
        }
        Ok(Roles { columns, wanted, categorical, named, dated })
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
        let [mut row_names, mut dates, mut empty, mut index, mut coded] = [const { Vec::new() }; 5];
        let mut time = None;
        let targets = self.columns.iter().filter(|(_, role)| *role == Role::Target).count();
        for &(column, role) in &self.columns {
            let name = &source.names[column];
            let optional = role == Role::Feature && !self.named[column];
            let declared = &source.declared[column];
            let are_codes =
                survey.spellings(column).is_some_and(|spelt| match (declared.kind, role) {
                    (Type::Category, Role::Feature) => {
                        spelt.is_empty() || spelt.are_codes(usize::MAX)
                    }
                    (Type::Text, Role::Feature) => spelt.are_codes(FEW_CODES),
                    _ => spelt.are_codes(0),
                });
            let date = || {
                let order = survey.date_order(source, column, options.format.date_order, None);
                order.map(|order| Kind::Date { order })
            };
            let kind = match survey.content(column) {
                _ if self.dated[column] => date()?,
                Content::Dates if optional || role == Role::Time => {
                    if options.by_time && time.is_none() {
                        let field =
                            |kind| Field { column, name: name.clone(), role: Role::Time, kind };
                        time = Some(date().map(field));
                    }
                    dates.extend(Some(name).filter(|_| optional));
                    continue;
                }
                _ if role == Role::Time => continue,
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
                Content::Dates if role == Role::Feature => date()?,
                Content::Numbers { .. } if are_codes => {
                    coded.push(name);
                    Kind::Text { guess: false }
                }
                Content::Nothing => Kind::Number { unit: String::new() },
                Content::Numbers { unit } => Kind::Number { unit: unit.into() },
                Content::Dates | Content::Words => Kind::Text { guess: !survey.complete },
            };
            if role == Role::Target && matches!(kind, Kind::Text { .. }) {
                check_class_target(name, targets, options)?;
            }
            index.extend(Some(name).filter(|_| optional && declared.is_index));
            fields.push(Field { column, name: name.clone(), role, kind });
        }
        if !fields.iter().any(|field| matches!(field.kind, Kind::Date { .. })) {
            fields.extend(time.transpose()?);
        }
        let has_dates =
            !dates.is_empty() || fields.iter().any(|field| matches!(field.kind, Kind::Date { .. }));
        let decimals = survey.decimals(source, options.format.decimal)?;
        if decimals.contains(&Some(Decimal::Comma)) && options.format.decimal.is_none() {
            notices.push(
                "read numbers with a decimal comma; if that is wrong, give --decimal .".into(),
            );
        }
        let keep = "; to keep one, name it in --features";
        for (names, what, remedy) in [
            (row_names, "left out row names", keep),
            (dates, "left out dates", "; to use one, name it in --dates"),
            (empty, "left out empty columns", ""),
            (
                coded,
                "took as levels the numbers that are stored as text or as categories",
                "; if they are amounts, store them as numbers",
            ),
            (
                index,
                "took the index of a pandas frame as columns",
                "; if it only names the rows, use --drop",
            ),
        ] {
            notices.extend(about(what, &names, remedy));
        }
        let mut plan = Plan::new(source, fields, decimals);
        (plan.guessed_empty, plan.has_dates) = (guessed_empty, has_dates);
        (plan.missing, plan.log_target) = (options.missing, options.log_target);
        Ok(plan)
    }
}

fn check_class_target(name: &str, targets: usize, options: &Options) -> Result<()> {
    if targets > 1 {
        return Err(Error::column(name, "holds classes, so it must be the only target"));
    }
    if options.log_target {
        return Err(Error::column(name, "holds classes, and --log-target needs numbers"));
    }
    Ok(())
}
