//! What a caller can ask for. Each field is the command's option of the same name.

/// Called with the bytes read and the size of the file. It restarts if the file is read again.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// Which comes first in a date such as 03/04/2021.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// The 3rd of April.
    DayFirst,
    /// March the 4th.
    MonthFirst,
    /// 21/03/04 is the 4th of March 2021.
    YearFirst,
}

/// What to do with a training row that lacks a numeric feature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    /// Fill the cell with the column's weighted mean.
    #[default]
    Mean,
    /// Drop the row.
    Drop,
    /// Refuse the table.
    Error,
}

/// How a file is written. What is left open is worked out from the file.
#[derive(Clone, Debug, Default)]
pub struct Format {
    /// The ASCII character between cells. A space stands for any run of spaces and tabs.
    pub separator: Option<u8>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The order of day and month.
    pub date_order: Option<DateOrder>,
    /// Whether a row names the columns.
    pub header: Option<bool>,
    /// The sheet of a workbook, by name or by position from 1.
    pub sheet: Option<String>,
    /// Further spellings of a missing value. Those used in training carry over to prediction.
    pub na: Vec<String>,
}

/// How to turn a table into training data.
///
/// A list of columns may hold patterns such as `nir*`, and ranges such as `nir1..nir401`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How the file is written.
    pub format: Format,
    /// The columns to predict. An svmlight file needs none; one given names its label.
    pub targets: Vec<String>,
    /// Takes the target as classes, even if it is numeric or has more than 20 levels.
    pub classify: bool,
    /// Delivers ln y.
    pub log_target: bool,
    /// The feature columns, in this order. Empty means all those with no other role.
    pub features: Vec<String>,
    /// Columns to leave out.
    pub drop: Vec<String>,
    /// Columns to take as categories, whatever they hold.
    pub categorical: Vec<String>,
    /// Columns to take as dates: a trend, and the month, weekday and hour where those vary.
    pub dates: Vec<String>,
    /// Reads the first column of dates for [`Training::times`](crate::Training::times), feature or not.
    pub by_time: bool,
    /// Columns whose features [`Training::unpenalized`](crate::Training::unpenalized) lists.
    pub unpenalized: Vec<String>,
    /// The column of row weights.
    pub weights: Option<String>,
    /// The column that names each row's group.
    pub groups: Option<String>,
    /// The highest power of each numeric feature, from 1 to 100.
    pub poly: Option<usize>,
    /// What to do about missing numeric features.
    pub missing: Missing,
    /// The bytes of parsed rows to keep in memory, 216 MB by default. The rest go to disk.
    pub memory: Option<usize>,
}
