//! Parsers for the values of options. clap puts the option and the value before each message.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::output::ending;

type Parsed<T> = Result<T, String>;

const GRID_POINTS: usize = 100;
const MOST_GRID_POINTS: usize = 100_000;

fn number(text: &str, valid: impl Fn(f64) -> bool, expected: &str) -> Parsed<f64> {
    let value = text.trim().parse().ok().filter(|value: &f64| value.is_finite() && valid(*value));
    value.ok_or_else(|| format!("expected {expected}"))
}

pub fn non_negative(text: &str) -> Parsed<f64> {
    number(text, |value| value >= 0.0, "a finite number that is not negative, such as 0.5 or 1e-3")
}

pub fn positive(text: &str) -> Parsed<f64> {
    number(text, |value| value > 0.0, "a finite number above 0, such as 0.5 or 1e-3")
}

pub fn level(text: &str) -> Parsed<f64> {
    number(text, |value| value > 0.0 && value < 1.0, "a share between 0 and 1, such as 0.95")
}

pub fn at_least<const LEAST: usize>(text: &str) -> Parsed<usize> {
    let value = text.trim().parse().ok().filter(|value| *value >= LEAST);
    value.ok_or_else(|| format!("expected a whole number, {LEAST} or more"))
}

pub fn picture(text: &str) -> Parsed<PathBuf> {
    let is_picture = matches!(&*ending(text.as_ref()), "svg" | "png");
    is_picture.then(|| text.into()).ok_or("the name must end in .svg or .png".into())
}

/// One of `names`, as the value that the libraries call so.
pub fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: serde::de::DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

pub fn separator(text: &str) -> Parsed<u8> {
    match (text, text.as_bytes()) {
        ("tab" | r"\t", _) => Ok(b'\t'),
        ("space", _) => Ok(b' '),
        ("comma", _) => Ok(b','),
        ("semicolon", _) => Ok(b';'),
        (_, &[byte]) if !matches!(byte, b'"' | b'\n' | b'\r') => Ok(byte),
        _ => Err("expected one ASCII character other than a quote, or tab or space".into()),
    }
}

/// The names in one list of columns.
#[derive(Clone, Debug)]
pub struct Names(pub Vec<String>);

/// The lists of an option that was repeated, as one.
pub fn joined(lists: &[Names]) -> Vec<String> {
    lists.iter().flat_map(|names| names.0.clone()).collect()
}

/// Splits at commas. `\,` is a comma in a name.
pub fn names(text: &str) -> Parsed<Names> {
    // No argument can hold a NUL, so it can stand in for the comma.
    let protected = text.replace(r"\,", "\0");
    let names = protected.split(',').map(|name| name.trim().replace('\0', ","));
    let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
    if names.is_empty() { Err("expected the name of a column".into()) } else { Ok(Names(names)) }
}

/// `--penalty-group NAME=COLUMNS`.
pub fn group(text: &str) -> Parsed<(String, Names)> {
    let parts = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    let (name, columns) = parts.ok_or("expected a name and its columns, such as media=tv,radio")?;
    Ok((name.trim().into(), names(columns)?))
}

/// `--prior COLUMNS=VALUE`. The name of a level has an `=` of its own.
pub fn prior(text: &str) -> Parsed<(Names, f64)> {
    let (columns, value) =
        text.rsplit_once('=').ok_or("expected COLUMN=VALUE, such as price=-1.5")?;
    Ok((
        names(columns)?,
        number(value, |_| true, "one finite number after =; repeat the option for more")?,
    ))
}

/// `--bounds COLUMNS=LO:HI`.
pub fn bounds(text: &str) -> Parsed<(Names, (f64, f64))> {
    let parts =
        text.rsplit_once('=').and_then(|(columns, ends)| Some((columns, ends.split_once(':')?)));
    let (columns, (low, high)) =
        parts.ok_or("expected COLUMN=LO:HI, such as tv=0: or price=-2:0")?;
    let end = |text: &str, open: f64| match text.trim() {
        text if text.is_empty() || text.parse() == Ok(open) => Ok(open),
        text => number(text, |_| true, "a number, or nothing, on each side of the colon"),
    };
    match (end(low, f64::NEG_INFINITY)?, end(high, f64::INFINITY)?) {
        (low, high) if low > high => {
            Err(format!("the lower bound, {low}, is above the upper, {high}"))
        }
        ends => Ok((names(columns)?, ends)),
    }
}

/// The values of `--alphas` or `--lambdas`.
#[derive(Clone, Debug, PartialEq)]
pub enum Penalties {
    List(Vec<f64>),
    Range { low: f64, high: f64, count: usize },
}

pub fn penalties(text: &str) -> Parsed<Penalties> {
    let (low, high, count) = match text.split(':').collect::<Vec<_>>()[..] {
        [list] => {
            return list.split(',').map(non_negative).collect::<Parsed<_>>().map(Penalties::List);
        }
        [low, high] => (low, high, GRID_POINTS),
        [low, high, count] => (low, high, at_least::<2>(count).map_err(|e| format!("COUNT: {e}"))?),
        _ => return Err("expected a list such as 0.1,1,10, or LO:HI or LO:HI:COUNT".into()),
    };
    match (non_negative(low)?, non_negative(high)?) {
        (low, high) if low >= high => Err("LO must be below HI".into()),
        _ if count > MOST_GRID_POINTS => Err(format!("COUNT must be at most {MOST_GRID_POINTS}")),
        (low, high) => Ok(Penalties::Range { low, high, count }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grids_are_lists_or_ranges() {
        assert_eq!(penalties("0, 1e-3,2"), Ok(Penalties::List(vec![0.0, 1e-3, 2.0])));
        assert_eq!(penalties("0:10"), Ok(Penalties::Range { low: 0.0, high: 10.0, count: 100 }));
        assert_eq!(penalties("1:8:4"), Ok(Penalties::Range { low: 1.0, high: 8.0, count: 4 }));
        for bad in ["", "1,,2", "-1", "nan", "2:1", "1:inf", "1:2:1", "1:2:3:4", "1:2:9999999999"] {
            assert!(penalties(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_name_can_hold_a_comma() {
        assert_eq!(names(r"a, price\, net,").unwrap().0, ["a", "price, net"]);
    }
}
