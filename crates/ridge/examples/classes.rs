//! Tells two classes apart, with probabilities.

use ridge::Ridge;

fn main() -> ridge::Result<()> {
    let hours = Vec::from_iter((0..60).map(|i| f64::from(i) / 6.0));
    let passes = |i: usize| hours[i] + (i % 5) as f64 > 7.0;
    let results = Vec::from_iter((0..60).map(|i| if passes(i) { "pass" } else { "fail" }));

    let model = Ridge::auto().fit_calibrated(&hours, &results)?;
    println!("{model}");
    let new = [2.0, 5.5, 8.0];
    let (said, chances) = (model.predict(&new)?, model.probabilities(&new)?);
    for (i, hours) in new.iter().enumerate() {
        println!("{hours} hours: {}, with P(pass) = {:.2}", said[i], chances[(i, 1)]);
    }
    Ok(())
}
