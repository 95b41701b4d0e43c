//! Numbers and users' text, made fit for people to read.

use std::borrow::Cow;

pub use ridge_core::counted;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// A number to so many significant digits, with an exponent only if it is very large or small.
/// Whole digits are never rounded away.
pub fn significant(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    match scientific.split_once('e').and_then(|(_, exponent)| exponent.parse::<i32>().ok()) {
        _ if value == 0.0 => "0".into(),
        Some(exponent @ -4..=8) => {
            format!("{value:.*}", (digits as i32 - 1 - exponent).max(0) as usize)
        }
        _ => scientific,
    }
}

/// As [`significant`], without trailing zeros.
pub fn rounded(value: f64, digits: usize) -> String {
    let text = significant(value, digits);
    let (number, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    if !number.contains('.') {
        return text;
    }
    format!("{}{exponent}", number.trim_end_matches('0').trim_end_matches('.'))
}

/// A figure in a table, or a dash if there is none.
pub fn number(value: impl Into<Option<f64>>) -> String {
    value.into().filter(|value| !value.is_nan()).map_or("-".into(), |value| significant(value, 4))
}

/// The same for one that is at most 1, as R² is.
pub fn share(value: Option<f64>) -> String {
    value.filter(|&value| value > -1e3).map_or(number(value), |value| format!("{value:.4}"))
}

/// What adding `step` to its logarithm does to a number, in percent.
pub fn change(step: f64) -> String {
    signed(100.0 * step.exp_m1()) + "%"
}

/// To three digits, with a sign either way.
pub fn signed(value: f64) -> String {
    format!("{}{}", if value > 0.0 { "+" } else { "" }, significant(value, 3))
}

/// A share as a percentage.
pub fn percent(share: f64) -> String {
    // Adding 0 takes the sign from −0.
    format!("{:.1}%", (1000.0 * share).round() / 10.0 + 0.0)
}

/// A criterion's name in a sentence.
pub fn criterion_name(criterion: &str) -> &str {
    match criterion {
        "loo" => "leave-one-out",
        "gcv" => "generalised cross-validation",
        "kfold" => "k-fold cross-validation",
        "forward" => "forward splits",
        "evidence" => "the Bayesian evidence",
        other => other,
    }
}

/// Escapes what a terminal would obey or XML would refuse: control codes, and marks that reorder text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let active = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(active) {
        return text.into();
    }
    text.chars()
        .map(|c| if active(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// Printable text of at most `width` columns. The middle goes, as names often differ at the end.
pub fn shortened(text: &str, width: usize) -> String {
    fn leading(chars: impl Iterator<Item = char>, mut room: usize) -> Vec<char> {
        let fits = |c: &char| room.checked_sub(c.width().unwrap_or(0)).map(|r| room = r).is_some();
        chars.take_while(fits).collect()
    }
    let text = printable(text);
    if text.width() <= width {
        return text.into();
    }
    let head = leading(text.chars(), (width - 1) / 2);
    let tail = leading(text.chars().rev(), width / 2);
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_significant_digits() {
        let cases =
            [(0.5, "0.5000"), (-12.3456, "-12.35"), (9.99996, "10.00"), (180921.2, "180921")];
        for (value, text) in cases.into_iter().chain([(-0.0, "0"), (1.5e-7, "1.500e-7")]) {
            assert_eq!(significant(value, 4), text);
        }
        assert_eq!([1e-7, 100.0, 0.25].map(|x| rounded(x, 4)), ["1e-7", "100", "0.25"]);
    }

    #[test]
    fn text_is_inert_and_fits() {
        assert_eq!(printable("a\x1b[0m\n\u{202e}é"), r"a\u{1b}[0m\n\u{202e}é");
        assert_eq!(shortened("Neighborhood=StoneBr", 12), "Neigh…toneBr");
        assert_eq!(shortened("面积面积面积", 7), "面…积");
    }
}
