//! Dates and times, as seconds since 1970 on the clock that they were written by.

use chrono::{Datelike, NaiveDate, NaiveTime, Weekday};

use crate::options::DateOrder;

/// chrono's `%B` reads short names too, and its `%Y` any number of digits.
const UNAMBIGUOUS: [&str; 23] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y. %m. %d.",
    "%Y%m%d",
    "%Y年%m月%d日",
    "%Y-%B-%d",
    "%Y %B %d",
    "%d.%m.%Y",
    "%d. %m. %Y",
    "%d %B %Y",
    "%d. %B %Y",
    "%d %B, %Y",
    "%d-%B-%Y",
    "%d/%B/%Y",
    "%d%B%Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%B-%d-%Y",
    "%B/%d/%Y",
    "%d.%m.%y",
    "%d-%B-%y",
    "%d %B %y",
];
const DAY_FIRST: &[&str] = &["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y"];
const MONTH_FIRST: &[&str] =
    &["%m/%d/%Y", "%m-%d-%Y", "%m.%d.%Y", "%m/%d/%y", "%m-%d-%y", "%m.%d.%y"];
const YEAR_FIRST: &[&str] = &["%y-%m-%d", "%y/%m/%d", "%y.%m.%d"];
/// These are tried with the first of the month put before the text.
const MONTHS: [&str; 8] = [
    "%d %Y-%m", "%d %Y/%m", "%d %YM%m", "%d %m/%Y", "%d %B %Y", "%d %B-%Y", "%d %Y %B", "%d %B-%y",
];
const TIMES: [&str; 7] = [
    "%I:%M:%S%.f %p",
    "%I:%M %p",
    "%I.%M.%S%.f %p",
    "%H:%M:%S%.f",
    "%H:%M",
    "%H.%M.%S%.f",
    "%H%M%S",
];

/// What a date such as 03/04/2021 shows of its order: `Some(None)` if it could be either.
pub fn order_of(text: &str) -> Option<Option<DateOrder>> {
    let text = without_weekday(text);
    let mut fields = text.split(['/', '-']);
    let mut number = || fields.next().filter(|field| field.len() <= 2)?.parse::<u8>().ok();
    match (number()?, number()?) {
        (13.., _) => Some(Some(DateOrder::DayFirst)),
        (_, 13..) => Some(Some(DateOrder::MonthFirst)),
        (first, second) => (first != second).then_some(None),
    }
}

/// The first and the last field of a date such as 21-03-04, either of which could be the year.
pub fn outer_fields(text: &str) -> Option<[u8; 2]> {
    let mut fields = without_weekday(text).split(['/', '-', '.', ' ', 'T']);
    let mut number = || fields.next().filter(|field| field.len() <= 2)?.parse::<u8>().ok();
    Some([number()?, number().and(number())?])
}

fn without_weekday(text: &str) -> &str {
    let first = text
        .split_once(' ')
        .filter(|(word, _)| word.trim_end_matches([',', '.']).parse::<Weekday>().is_ok());
    first.map_or(text, |(_, rest)| rest.trim_start())
}

/// A zone after the time is ignored: the hour that counts is the local one.
pub fn moment(text: &str, order: DateOrder) -> Option<f64> {
    let text = without_weekday(text);
    let numeric = match order {
        DateOrder::DayFirst => DAY_FIRST,
        DateOrder::MonthFirst => MONTH_FIRST,
        DateOrder::YearFirst => YEAR_FIRST,
    };
    // The likeliest spellings come first.
    let formats = || UNAMBIGUOUS[..1].iter().chain(numeric).chain(&UNAMBIGUOUS[1..]);
    let read = |text: &str| formats().find_map(|format| with(text, format));
    read(text)
        .or_else(|| read(&without_ordinal(text)?))
        .or_else(|| MONTHS.iter().find_map(|format| with(&format!("1 {text}"), format)))
        .or_else(|| with(&first_day(text)?, "%Y-%m-%d"))
}

fn with(text: &str, format: &str) -> Option<f64> {
    let (day, rest) = NaiveDate::parse_and_remainder(text, format).ok()?;
    let is_zone = |(_, zone): &(NaiveTime, &str)| {
        let zone = zone.trim_start();
        zone.is_empty()
            || zone.starts_with(['+', '-'])
            || (zone.starts_with(|c: char| c.is_ascii_uppercase())
                && !zone.replace('.', "").starts_with("PM"))
    };
    let time = match rest.strip_prefix([' ', 'T', ',', '_', ':']) {
        Some(time) => {
            let read = |format| {
                NaiveTime::parse_and_remainder(time.trim_start(), format).ok().filter(is_zone)
            };
            TIMES.into_iter().find_map(read)?.0
        }
        None => rest.is_empty().then_some(NaiveTime::MIN)?,
    };
    let millis = day.and_time(time).and_utc().timestamp_millis();
    (1600..2300).contains(&day.year()).then_some(millis as f64 / 1e3)
}

/// `March 3rd, 2021` without its `rd`.
fn without_ordinal(text: &str) -> Option<String> {
    let is_suffix = |&(at, _): &(usize, &str)| text[..at].ends_with(|c: char| c.is_ascii_digit());
    let (at, _) = ["st", "nd", "rd", "th"]
        .iter()
        .find_map(|suffix| text.match_indices(suffix).find(is_suffix))?;
    Some([&text[..at], &text[at + 2..]].concat())
}

/// That of a year, or of a quarter such as `2021Q3` or `Q3 2021`.
fn first_day(text: &str) -> Option<String> {
    let (year, quarter) = match text.split_once(['Q', 'q']) {
        Some(("", rest)) => (rest.get(1..)?, rest.get(..1)?),
        Some(parts) => parts,
        None => (text, "1"),
    };
    let quarter = quarter.parse::<u8>().ok().filter(|quarter| (1..=4).contains(quarter))?;
    Some(format!("{}-{}-1", year.trim_matches([' ', '-']), 3 * quarter - 2))
}
