//! What the text of one cell means.

mod date;
mod number;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::Regex;
use unicode_normalization::{UnicodeNormalization, is_nfc};

pub use date::{moment, order_of, outer_fields};
pub use number::{Amount, is_number, is_optional, is_scale, leading_number, same_unit};

use crate::options::Decimal;

/// The level that stands for a missing category.
pub const MISSING_LEVEL: &str = "NA";

/// Text without what differs between systems: padding, line ends and the form of accents.
pub fn clean(bytes: &[u8]) -> Cow<'_, str> {
    fn trim(text: &str) -> &str {
        text.trim_matches(|c: char| {
            c.is_whitespace() || matches!(c, '\0' | '\u{200b}' | '\u{feff}')
        })
    }
    match String::from_utf8_lossy(bytes) {
        Cow::Borrowed(text) if !bytes.contains(&b'\r') && (text.is_ascii() || is_nfc(text)) => {
            trim(text).into()
        }
        text => trim(&text).replace("\r\n", "\n").nfc().collect::<String>().into(),
    }
}

/// The level that a cell names. pandas writes the code 3 as `3.0` once its column has a gap.
pub fn level(text: &str) -> &str {
    text.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(text)
}

/// Whether the text is a date, with or without a time of day.
pub fn is_date(text: &str) -> bool {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        let day = r"(0?[1-9]|[12]\d|3[01])";
        let year = r"(1[6-9]|2[0-2])\d\d";
        let month = "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?\
                     |sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)\\.?";
        let nth = format!("{day}(st|nd|rd|th)?");
        let forms = [
            format!(r"{year}[-/.年] ?{day}[-/.月] ?{day}[.日]?|{year}[- /]{month}([- /]{day})?"),
            format!(r"{year}[-/m](0[1-9]|1[0-2])|{day}/{year}|{year}[- ]?(q[1-4]|w\d\d)"),
            format!(r"{day}[-/.] ?{day}[-/.] ?{year}|{day}[-/.]{day}[-/.]\d\d|q[1-4][- ]{year}"),
            format!(r"({nth}\.?[- /]?)?{month},?[- /]?({year}|\d\d)|{month} +{nth}(,? {year})?"),
            // Between a day and a year, any word is a month in some language.
            format!(r"{day}[- ]{month}|{day}\.?[- /](de )?[^\d ]{{3,10}}( de)?[- /]{year}"),
            format!(r"{year}[01]\d[0-3]\dT\d{{4,6}}Z?"),
        ];
        let weekday = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?";
        let time = r"(,?[ T:_]+\d\d?[:.]\d\d.*)?";
        let pattern = format!(r"(?i)^{weekday}({}){time}$", forms.join("|"));
        Regex::new(&pattern).expect("the pattern is valid")
    });
    (5..50).contains(&text.len()) && text.bytes().any(|b| b.is_ascii_digit()) && DATE.is_match(text)
}

/// The spellings of a missing value.
#[derive(Clone, Debug, Default)]
pub struct Gaps {
    words: Vec<String>,
    numbers: Vec<f64>,
}

impl Gaps {
    /// The usual spellings, and `extra`.
    pub fn new(extra: &[String]) -> Self {
        let value = |word: &String| {
            let amount = Amount::split(word)?;
            amount.value(Decimal::Point).or(amount.value(Decimal::Comma))
        };
        let mut numbers: Vec<f64> = extra.iter().filter_map(value).collect();
        // Once it has been a 32-bit float, -999.9 is saved as -999.9000244140625.
        let narrowed = numbers.iter().map(|&code| f64::from(code as f32));
        numbers.extend(Vec::from_iter(
            narrowed.filter(|code| code.is_finite() && code.fract() != 0.0),
        ));
        Gaps { words: extra.to_vec(), numbers }
    }

    /// Whether the text is missing in a column of any type.
    pub fn has_word(&self, text: &str) -> bool {
        matches!(text, "" | "NA" | "N/A" | "n/a" | "#N/A" | "<NA>" | "?" | "\\N")
            || matches!(text, "NaN" | "nan" | "NaT" | "null" | "NULL" | "#NA" | "#NV" | "#N/D")
            || self.words.iter().any(|word| word == text)
    }

    /// Whether the text is missing among numbers. Among words, `None` and `Na` are levels.
    pub fn has_placeholder(&self, text: &str) -> bool {
        let words = ["na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "missing", "."];
        self.has_word(text) || words.iter().any(|word| word.eq_ignore_ascii_case(text))
    }

    /// Whether the number stands for a missing one.
    #[inline]
    pub fn has_number(&self, value: f64) -> bool {
        self.numbers.contains(&value)
    }

    /// The numbers that do.
    pub fn numbers(&self) -> &[f64] {
        &self.numbers
    }
}
