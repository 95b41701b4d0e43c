//! Numbers as programs and people write them.

use crate::options::Decimal;

/// Currencies that are written in letters. The others hold one of [`is_currency_sign`].
const CURRENCIES: [&str; 26] = [
    "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "NZD", "BRL", "MXN", "SEK",
    "NOK", "DKK", "PLN", "CZK", "ZAR", "Rs.", "Rs", "kr.", "kr", "zł", "Kč", "円", "元",
];
/// Units that mark a quantity wherever they stand. Other words may be part of a name, as in `4WD`.
const MEASURES: [&str; 41] = [
    "mg", "g", "kg", "Kg", "KG", "lb", "lbs", "oz", "mm", "cm", "m", "km", "in", "ft", "mi", "m2",
    "m²", "m3", "m³", "ft2", "sqft", "sqm", "ml", "l", "cc", "ms", "s", "min", "h", "mph", "km/h",
    "hp", "bhp", "kW", "kWh", "MB", "GB", "TB", "GHz", "ppm", "‰",
];
/// Words that may multiply the number before them, in lower case. `m` is also the metre.
const SCALES: [&str; 24] = [
    "k", "m", "mn", "mio", "mil", "mln", "b", "bn", "mrd", "tn", "tsd", "thousand", "million",
    "billion", "trillion", "lakh", "lac", "cr", "crore", "千", "万", "萬", "億", "亿",
];
const MINUS: [char; 3] = ['-', '−', '–'];

/// The finite number at the start of `bytes`, with no grouping or unit, and its length.
#[inline(always)]
pub fn leading_number(bytes: &[u8], decimal: Decimal) -> Option<(f64, usize)> {
    // The parser branches on the sign, which in real data is a coin toss: a fifth of its time.
    let first = *bytes.first()?;
    let (minus, signed) = (first == b'-', usize::from((first == b'-') | (first == b'+')));
    let digits = &bytes[signed..];
    if matches!(digits.first(), Some(b'-' | b'+')) {
        return None;
    }
    let parsed = match decimal {
        Decimal::Point => fast_float2::parse_partial::<f64, _>(digits),
        Decimal::Comma => {
            let mut swapped = [0; 32];
            for (to, &from) in swapped.iter_mut().zip(digits) {
                *to = if matches!(from, b',' | b'.') { from ^ b',' ^ b'.' } else { from };
            }
            fast_float2::parse_partial(swapped)
        }
    };
    let (size, length) = parsed.ok().filter(|(size, _)| size.is_finite())?;
    Some((f64::from_bits(size.to_bits() | (u64::from(minus) << 63)), signed + length))
}

/// Whether the text is a number, with either decimal mark and no unit but a symbol.
pub fn is_number(text: &str) -> bool {
    fast_float2::parse::<f64, _>(text).is_ok_and(|value| !value.is_nan())
        || Amount::split(text).is_some_and(|amount| {
            !amount.has_word()
                && amount.value(Decimal::Point).or(amount.value(Decimal::Comma)).is_some()
        })
}

/// Something like a number, taken apart: `-1.5`, `($1,200)`, `12 %`, `3,5 kg`.
pub struct Amount<'a> {
    negative: bool,
    digits: &'a str,
    /// A currency, `%`, the word after the number, or nothing.
    pub unit: &'a str,
}

impl<'a> Amount<'a> {
    /// Separates the sign and the unit from the digits.
    pub fn split(text: &'a str) -> Option<Self> {
        let (mut negative, mut rest) = unsigned(text);
        let currency = leading_currency(rest);
        if let Some(currency) = currency {
            let (minus, after) = unsigned(rest[currency.len()..].trim_start());
            // An accountant's zero is `$ -`.
            let after = if negative && after.is_empty() { "0" } else { after };
            (negative, rest) = ((negative || minus) && after != "0", after);
        }
        if !rest.starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == ',') {
            return None;
        }
        let squared = ["m2", "m3", "ft2"].into_iter().find_map(|unit| rest.strip_suffix(unit));
        let end = squared.unwrap_or(rest).rfind(|c: char| c.is_ascii_digit())? + 1;
        let (digits, tail) = rest.split_at(end + usize::from(&rest[end..] == "."));
        let amount = Amount { negative, digits, unit: tail.trim_start() };
        match currency {
            // A band such as `$60K - $80K` is a level.
            Some(_) if digits.contains(MINUS) || digits.contains(" to ") => None,
            // `$1.2M` is an amount, but none that can be read.
            Some(unit) if !tail.is_empty() => Some(Amount { digits: "", unit, ..amount }),
            Some(unit) => Some(Amount { unit, ..amount }),
            // With no space, `4WD`, `2Story` and the flat `2B` are names.
            None if amount.unit == tail && amount.has_word() && !amount.is_measure() => None,
            None => Some(amount),
        }
    }

    /// Whether the unit is a word.
    pub fn has_word(&self) -> bool {
        !matches!(self.unit, "" | "%") && !self.is_money()
    }

    /// Whether the unit is a currency.
    pub fn is_money(&self) -> bool {
        leading_currency(self.unit) == Some(self.unit)
    }

    /// Whether the unit is a well-known one, such as `kg`.
    pub fn is_measure(&self) -> bool {
        let multiplies = is_scale(self.unit) && (self.unit.len() > 1 || "kKM".contains(self.unit));
        self.unit.starts_with('°') || MEASURES.contains(&self.unit) || multiplies
    }

    /// The value, if the digits are well formed for that mark. A percentage is a fraction.
    pub fn value(&self, decimal: Decimal) -> Option<f64> {
        let (mark, thousands) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
        let (mantissa, exponent) = self.digits.split_once(['e', 'E']).unwrap_or((self.digits, "0"));
        let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, ""));
        if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let groups: Vec<_> =
            whole.split([thousands, ' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '’']).collect();
        if let [first, middle @ .., last] = &groups[..] {
            // India groups by twos above the first thousand.
            let sized = |group: &&str| group.len() == 3 || (group.len() == 2 && mark == '.');
            let opens = (1..=3).contains(&first.len()) && !first.starts_with('0');
            if !(opens && middle.iter().all(sized) && last.len() == 3) {
                return None;
            }
        }
        let exponent = i64::from(exponent.parse::<i32>().ok()?) - 2 * i64::from(self.unit == "%");
        let sign = if self.negative { '-' } else { '+' };
        fast_float2::parse(format!("{sign}{}.{fraction}e{exponent}", groups.concat())).ok()
    }
}

/// Whether a number means another size without the unit, as `12%` and `3.9k` do.
pub fn is_scale(unit: &str) -> bool {
    let word = unit.split([' ', '.', '+', '$', '€']).next().unwrap_or(unit);
    matches!(unit, "%" | "‰")
        || SCALES.iter().any(|scale| singular(word).eq_ignore_ascii_case(scale))
}

/// Whether a number is sure to mean the same without the unit, as `$5` and `5 kg` do.
pub fn is_optional(unit: &str) -> bool {
    let amount = Amount { negative: false, digits: "", unit };
    unit.is_empty() || (!is_scale(unit) && (amount.is_money() || amount.is_measure()))
}

/// Whether two units are one, as `year` and `years` are.
pub fn same_unit(a: &str, b: &str) -> bool {
    singular(a) == singular(b)
}

/// `ms` is no plural.
fn singular(unit: &str) -> &str {
    unit.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(unit)
}

/// Whether the text is negative, as `-1`, `1-` or `(1)`, and the text without its sign.
fn unsigned(text: &str) -> (bool, &str) {
    let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
    match text.strip_prefix(MINUS).or_else(|| text.strip_suffix('-')).or_else(bracketed) {
        Some(rest) => (true, rest.trim()),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn is_currency_sign(c: char) -> bool {
    matches!(c, '$' | '¢'..='¥' | '฿' | '\u{20a0}'..='\u{20c0}' | '￥')
}

/// The currency at the start of the text: `$`, `US$`, `EUR`.
fn leading_currency(text: &str) -> Option<&str> {
    if text.starts_with(|c: char| c.is_ascii_digit()) || text.is_empty() {
        return None;
    }
    let country = text.bytes().take(2).take_while(u8::is_ascii_uppercase).count();
    match text[country..].strip_prefix(is_currency_sign) {
        Some(rest) => Some(&text[..text.len() - rest.len()]),
        None => CURRENCIES.into_iter().find(|currency| text.starts_with(currency)),
    }
}
