//! Numbers as programs and people write them.

use crate::options::Decimal;

const CURRENCIES: [&str; 12] =
    ["$", "€", "£", "¥", "₹", "₩", "R$", "US$", "USD", "EUR", "GBP", "CHF"];

/// The finite number at the start of `bytes`, with no grouping or unit, and its length.
#[inline(always)]
pub fn leading_number(bytes: &[u8], decimal: Decimal) -> Option<(f64, usize)> {
    let parsed = match decimal {
        Decimal::Point => fast_float2::parse_partial::<f64, _>(bytes),
        Decimal::Comma => {
            let mut swapped = [0; 32];
            for (to, &from) in swapped.iter_mut().zip(bytes) {
                *to = if matches!(from, b',' | b'.') { from ^ b',' ^ b'.' } else { from };
            }
            fast_float2::parse_partial(swapped)
        }
    };
    parsed.ok().filter(|(value, _)| value.is_finite())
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
        let unsigned = |text: &'a str| match text.strip_prefix(['-', '−']) {
            Some(rest) => (true, rest.trim_start()),
            None => (false, text.strip_prefix('+').unwrap_or(text)),
        };
        let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let (mut negative, mut rest) = bracketed.map_or_else(|| unsigned(text), |t| (true, t));
        let currency = CURRENCIES.into_iter().find(|currency| rest.starts_with(currency));
        if let Some(currency) = currency {
            let (minus, after) = unsigned(rest[currency.len()..].trim_start());
            (negative, rest) = (negative || minus, after);
        }
        if !rest.starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == ',') {
            return None;
        }
        let end = rest.rfind(|c: char| c.is_ascii_digit())? + 1;
        let (digits, tail) = rest.split_at(end + usize::from(&rest[end..] == "."));
        let suffix = tail.trim_start();
        let unit = match currency {
            // `$1.2M` is an amount, but none that can be read.
            Some(currency) if !tail.is_empty() => {
                return Some(Amount { negative, digits: "", unit: currency });
            }
            Some(currency) => currency,
            // With no space, `4WD` and `2Story` are names.
            None if !is_symbol(suffix) && !suffix.starts_with('°') && suffix == tail => {
                return None;
            }
            None => suffix,
        };
        Some(Amount { negative, digits, unit })
    }

    /// Whether the unit is a word.
    pub fn has_word(&self) -> bool {
        !is_symbol(self.unit)
    }

    /// Whether the unit is a currency.
    pub fn is_money(&self) -> bool {
        CURRENCIES.contains(&self.unit)
    }

    /// The value, if the digits are well formed for that mark. A percentage is a fraction.
    pub fn value(&self, decimal: Decimal) -> Option<f64> {
        let (mark, thousands) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
        let (mantissa, exponent) = self.digits.split_once(['e', 'E']).unwrap_or((self.digits, "0"));
        let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, ""));
        let groups: Vec<_> =
            whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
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

fn is_symbol(unit: &str) -> bool {
    matches!(unit, "" | "%") || CURRENCIES.contains(&unit)
}
