//! Follows a wave with a smooth term, where a line cannot.

use ridge::{Ridge, Terms};

fn main() -> ridge::Result<()> {
    let x = Vec::from_iter((0..200).map(|i| f64::from(i) / 20.0));
    let y = Vec::from_iter(x.iter().map(|x| x.sin() + 0.1 * (97.0 * x).sin()));

    let line = Ridge::auto().fit(&x, &y)?;
    let curve = Ridge::auto().fit_terms(&x, &y, &Terms::new().smooth([0]))?;
    println!("Line:  {}\nCurve: {}", line.score(&x, &y)?, curve.score(&x, &y)?);
    Ok(())
}
