//! The options that say how to read a table.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use ridge_table::{DateOrder, Format, Missing, Options};

use super::values::{self, Names, joined};

#[derive(Args)]
#[command(next_help_heading = "Table")]
pub struct TableArgs {
    /// CSV or other delimited text (gzip, bzip2 and zstd too), Parquet, a workbook or svmlight.
    /// Several files, or a folder of parts, are one table; - is standard input
    #[arg(required = true, help_heading = "Arguments")]
    pub data: Vec<PathBuf>,

    /// The columns to predict, such as a,b. A text column makes a classifier
    #[arg(short, long, value_name = "COLUMNS", value_parser = values::names)]
    target: Vec<Names>,

    /// Take the target as classes, even if it is numeric
    #[arg(long)]
    classify: bool,

    /// Give every class the same total weight
    #[arg(long)]
    pub balanced: bool,

    /// Fit ln y. Predictions, intervals and scores come back in y's units
    #[arg(long)]
    log_target: bool,

    /// Use only these columns. Any list can hold patterns and ranges: 'x*', x1..x9 [default: all others]
    #[arg(long, value_name = "COLUMNS", value_parser = values::names)]
    features: Vec<Names>,

    /// Leave these columns out
    #[arg(long, value_name = "COLUMNS", value_parser = values::names)]
    drop: Vec<Names>,

    /// Take these columns as categories, even if they are numeric
    #[arg(long, value_name = "COLUMNS", value_parser = values::names)]
    categorical: Vec<Names>,

    /// Take these columns as dates: a trend, and the month, weekday and hour where those vary
    #[arg(long, value_name = "COLUMNS", value_parser = values::names)]
    dates: Vec<Names>,

    /// Do not shrink the coefficients of these columns
    #[arg(long, value_name = "COLUMNS", value_parser = values::names)]
    unpenalized: Vec<Names>,

    /// The column of row weights: weight 2 is the row twice
    #[arg(long, value_name = "COLUMN")]
    weights: Option<String>,

    /// Add the powers 2 to N of each numeric feature
    #[arg(long, value_name = "N", value_parser = values::at_least::<1>)]
    poly: Option<usize>,

    /// What to do with a row that lacks a numeric feature
    #[arg(long, value_name = "RULE", default_value = "mean", value_parser = values::one_of::<Missing>(&["mean", "drop", "error"]))]
    missing: Missing,

    #[command(flatten)]
    format: FormatArgs,
}

impl TableArgs {
    pub fn options(&self) -> Options {
        Options {
            format: self.format.format(),
            targets: joined(&self.target),
            classify: self.classify,
            log_target: self.log_target,
            features: joined(&self.features),
            drop: joined(&self.drop),
            categorical: joined(&self.categorical),
            unpenalized: joined(&self.unpenalized),
            weights: self.weights.clone(),
            dates: joined(&self.dates),
            poly: self.poly,
            missing: self.missing,
            ..Options::default()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "File format (worked out from the file unless given)")]
pub struct FormatArgs {
    /// The character between cells, or tab or space
    #[arg(long, value_name = "CHAR", value_parser = values::separator)]
    separator: Option<u8>,

    /// The decimal mark: . or ,
    #[arg(long, value_name = "MARK", hide_possible_values = true)]
    decimal: Option<Decimal>,

    /// 03/04/2021 is the 3rd of April
    #[arg(long, conflicts_with = "month_first")]
    day_first: bool,

    /// 03/04/2021 is March the 4th
    #[arg(long)]
    month_first: bool,

    /// 21/03/04 is the 4th of March 2021
    #[arg(long, conflicts_with_all = ["day_first", "month_first"])]
    year_first: bool,

    /// A row names the columns
    #[arg(long, conflicts_with = "no_header")]
    header: bool,

    /// No row names the columns: call them c1, c2, …
    #[arg(long)]
    no_header: bool,

    /// The sheet of a workbook, by name or by position from 1
    #[arg(long)]
    sheet: Option<String>,

    /// A further spelling of a missing value, such as -200. Repeat it for more
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    na: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Decimal {
    #[value(name = ".", aliases = ["point", "dot"])]
    Point,
    #[value(name = ",", alias = "comma")]
    Comma,
}

impl FormatArgs {
    pub fn format(&self) -> Format {
        Format {
            separator: self.separator,
            decimal: self.decimal.map(|decimal| match decimal {
                Decimal::Point => ridge_table::Decimal::Point,
                Decimal::Comma => ridge_table::Decimal::Comma,
            }),
            date_order: self
                .day_first
                .then_some(DateOrder::DayFirst)
                .or(self.month_first.then_some(DateOrder::MonthFirst))
                .or(self.year_first.then_some(DateOrder::YearFirst)),
            header: (self.header || self.no_header).then_some(self.header),
            sheet: self.sheet.clone(),
            na: self.na.clone(),
        }
    }
}
