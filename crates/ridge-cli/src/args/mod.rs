//! The command line. Doc comments here are the text of `--help`.

mod model;
mod table;
mod values;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

pub use self::model::{GridArgs, ModelArgs, PenaltyArgs};
pub use self::table::{FormatArgs, TableArgs};
use crate::output::{Kind, Output};

/// Ridge regression on tables: from a file to a model, plots and predictions.
#[derive(Parser)]
#[command(
    name = "ridge",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  ridge fit data/diabetes.csv --target y -o model.json --report report.html
  ridge predict model.json data/diabetes.csv --interval 0.95

Results go to standard output, and notices to standard error.
The exit status is 0 on success, 1 for bad data and 2 for bad usage."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Use at most this many threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", help_heading = "General", value_parser = values::at_least::<1>)]
    pub threads: Option<usize>,

    /// Print no notices and no progress
    #[arg(short, long, global = true, help_heading = "General")]
    pub quiet: bool,
}

#[derive(Subcommand)]
pub enum Command {
    Fit(Fit),
    Predict(Predict),
    Score(Score),
    Show(Show),
    Path(Path),
    LearningCurve(LearningCurve),
    Completions(Completions),
}

/// Fit a model. With no penalty given, choose it by exact leave-one-out
#[derive(Args)]
#[command(after_help = "\
Examples:
  ridge fit data/diabetes.csv --target y
  ridge fit data/diabetes.csv --target y --log-target --categorical sex -o model.json
  ridge fit data/diabetes.csv --target y --select kfold --folds 10 --one-se --report report.html
  ridge fit data/diabetes.csv --target y --smooth all --kernel rbf
  ridge fit data/sine-log.csv --target y --poly 7 --lambda 0.001 --plot fit.png")]
pub struct Fit {
    #[command(flatten)]
    pub table: TableArgs,
    #[command(flatten)]
    pub penalty: PenaltyArgs,
    #[command(flatten)]
    pub model: ModelArgs,

    /// Of two classes, predict the later where its probability is above this [default: the more probable]
    #[arg(long, value_name = "P", help_heading = "Output", value_parser = values::level)]
    pub threshold: Option<f64>,

    /// Save the model
    #[arg(short, long, value_name = "MODEL", help_heading = "Output")]
    pub output: Option<PathBuf>,

    /// Write a report as one HTML page
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub report: Option<PathBuf>,

    /// Draw a plot, as .svg or .png
    #[arg(long, value_name = "FILE", help_heading = "Output", value_parser = values::picture)]
    pub plot: Option<PathBuf>,

    /// What --plot shows [default: the first of these that applies]
    #[arg(long, value_name = "KIND", requires = "plot", help_heading = "Output")]
    pub plot_kind: Option<PlotKind>,

    /// Add σ², standard errors, posterior spreads, variance inflation and the highest leverages
    #[arg(long, help_heading = "Output")]
    pub stats: bool,

    #[command(flatten)]
    pub listing: Listing,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum PlotKind {
    /// The curve of each --smooth column, with a band
    Curves,
    /// For one numeric column: the data, with the ridge and least-squares curves
    Fit,
    /// The score of each penalty, with the choice marked
    Validation,
    /// Held-out residuals against predictions
    Residuals,
    /// The coefficients against λ
    Path,
    /// Training and held-out error against the number of rows
    Learning,
    /// Observed values against held-out predictions
    Observed,
    /// The coefficients of each --ordered run against their position
    Ordered,
    /// The ROC curve of held-out rows
    Roc,
    /// How often held-out rows are in a class, against its predicted probability
    Calibration,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Listing {
    /// Print JSON
    #[arg(long)]
    pub json: bool,

    /// List every target and coefficient
    #[arg(long)]
    pub all: bool,
}

/// Write CSV with a prediction for each row, followed by the row's own cells
#[derive(Args)]
#[command(after_help = "\
Examples:
  ridge predict model.json data/diabetes.csv
  ridge predict model.json data/diabetes.csv --interval 0.95 -o predictions.csv
  ridge predict model.json data/diabetes.csv --explain")]
pub struct Predict {
    #[command(flatten)]
    pub applied: Applied,

    /// Add the probability of each class
    #[arg(long, help_heading = "Output")]
    pub probabilities: bool,

    /// Add a baseline, and the effect of each column and term. They sum to the fit
    #[arg(long, help_heading = "Output")]
    pub explain: bool,

    /// Write to this file
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
}

/// Measure a model's errors on a table that has the target
#[derive(Args)]
#[command(after_help = "\
Examples:
  ridge score model.json data/diabetes.csv
  ridge score model.json data/diabetes.csv --interval 0.9 --json")]
pub struct Score {
    #[command(flatten)]
    pub applied: Applied,

    /// The column of row weights
    #[arg(long, value_name = "COLUMN", help_heading = "Table")]
    pub weights: Option<String>,

    #[command(flatten)]
    pub listing: Listing,
}

/// A saved model, and a table to apply it to.
#[derive(Args)]
pub struct Applied {
    /// A file from `ridge fit -o`
    pub model: PathBuf,

    /// The table: files, a folder of parts, or - for standard input. Columns are matched by name
    #[arg(required = true)]
    pub data: Vec<PathBuf>,

    /// Use prediction intervals that hold this share of rows, such as 0.95
    #[arg(long, value_name = "LEVEL", help_heading = "Output", value_parser = values::level)]
    pub interval: Option<f64>,

    /// Of two classes, predict the later where its probability is above this [default: as in the fit]
    #[arg(long, value_name = "P", help_heading = "Output", value_parser = values::level)]
    pub threshold: Option<f64>,

    #[command(flatten)]
    pub format: FormatArgs,
}

/// Print the summary of a saved model
#[derive(Args)]
#[command(after_help = "\
Examples:
  ridge show model.json
  ridge show model.json --json")]
pub struct Show {
    /// A file from `ridge fit -o`
    pub model: PathBuf,

    #[command(flatten)]
    pub listing: Listing,
}

/// Write CSV with the coefficients at each penalty of a grid
#[derive(Args)]
#[command(after_help = "\
Examples:
  ridge path data/diabetes.csv --target y --lambdas 0:100 --plot path.svg
  ridge path data/diabetes.csv --target y --alphas 0,1,10 --json")]
pub struct Path {
    #[command(flatten)]
    pub table: TableArgs,
    #[command(flatten)]
    pub grid: GridArgs,
    #[command(flatten)]
    pub model: ModelArgs,
    #[command(flatten)]
    pub curve: CurveOutput,
}

/// Write CSV with training and held-out MSE against training size, for ridge and least squares
#[derive(Args)]
#[command(after_help = "\
Examples:
  ridge learning-curve data/diabetes.csv --target y --plot curve.svg
  ridge learning-curve data/sine-log.csv --target y --poly 7 --lambda 0.001 --points 6")]
pub struct LearningCurve {
    #[command(flatten)]
    pub table: TableArgs,
    #[command(flatten)]
    pub penalty: PenaltyArgs,
    #[command(flatten)]
    pub model: ModelArgs,

    /// The number of training sizes
    #[arg(long, value_name = "N", default_value_t = 10, help_heading = "Output", value_parser = values::at_least::<2>)]
    pub points: usize,

    #[command(flatten)]
    pub curve: CurveOutput,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct CurveOutput {
    /// Write the numbers to this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Draw the curves, as .svg or .png
    #[arg(long, value_name = "FILE", value_parser = values::picture)]
    pub plot: Option<PathBuf>,

    /// Write JSON in place of CSV
    #[arg(long)]
    pub json: bool,
}

impl CurveOutput {
    pub fn files(&self) -> [Output<'_>; 2] {
        let kind = if self.json { Kind::Json } else { Kind::Table };
        [("-o", &self.output, kind), ("--plot", &self.plot, Kind::Picture)]
    }
}

/// Print the script that completes commands and options in a shell
#[derive(Args)]
#[command(after_help = "\
Examples:
  ridge completions bash > ridge.bash
  ridge completions zsh > _ridge")]
pub struct Completions {
    /// The shell
    pub shell: clap_complete::Shell,
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definition_is_consistent() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
