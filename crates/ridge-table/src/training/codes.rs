//! Whole numbers that name things, and do not measure them.

/// Whole numbers with up to this many values may well be codes, as the days of a month are.
const FEW_VALUES: usize = 31;

/// What a column of numbers may really be.
#[derive(PartialEq)]
pub enum Look {
    Measure,
    /// A number for each row.
    RowId,
    /// So many codes, each shared by some rows.
    Codes(usize),
}

/// `values` is a sample of the column, and `counts_rows` whether its range is the number of rows.
pub fn look(name: &str, values: &mut [f64], counts_rows: bool) -> Look {
    if values.iter().any(|x| x.fract() != 0.0) {
        return Look::Measure;
    }
    values.sort_unstable_by(f64::total_cmp);
    let (cells, distinct) = (values.len(), values.chunk_by(|a, b| a == b).count());
    let (min, max) = (values[0], values[cells - 1]);
    let named = is_id_name(name);
    // Ids that count from 1 are about as often high as low, and counts are mostly low.
    let is_numbering = (0.0..=1.0).contains(&min) && values[cells / 2] > max / 3.0;
    // Postcodes and account numbers have about one length, and are neither round nor years.
    let is_postal =
        (min >= 1000.0 && max < 100.0 * min && !(1500.0..2100.0).contains(&values[cells / 2]))
            && 2 * values.iter().filter(|&&x| x % 5.0 == 0.0).count() < cells;
    match cells as f64 / distinct as f64 {
        1.0 if named || counts_rows => Look::RowId,
        // An amount that is nearly always 0 has few values too.
        _ if distinct < 3 || values[cells * 19 / 20] == 0.0 && min == 0.0 => Look::Measure,
        1.2.. if named => Look::Codes(distinct),
        4.0.. if distinct <= FEW_VALUES || is_numbering || is_postal => Look::Codes(distinct),
        _ => Look::Measure,
    }
}

fn is_id_name(name: &str) -> bool {
    let lower = name.to_lowercase();
    let last_word = lower.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or("");
    // A file with no header most often has its id first.
    matches!(last_word, "id" | "index" | "key" | "no" | "number" | "c1" | "zip" | "sku")
        || matches!(last_word, "user" | "userid" | "uid" | "customer" | "account")
        || last_word.ends_with("code")
        || name.ends_with("ID")
        || name.ends_with("Id")
}
