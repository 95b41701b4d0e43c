//! Fits the diabetes data, scores rows that were kept back, and gives an interval.

use ridge::{Data, Ridge};

fn main() -> ridge::Result<()> {
    let (mut x, mut y) = (Vec::new(), Vec::new());
    for line in include_str!("../../../data/diabetes.csv").lines().skip(1) {
        let mut row = line.split(',').map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        y.extend(row.pop());
        x.push(row);
    }
    let ((x, new_x), (y, new_y)) = (x.split_at(350), y.split_at(350));

    let ridge = Ridge::auto().standardize(true);
    let model = ridge.fit(x, y)?;
    println!("{model}\nNew rows: {}", model.score(new_x, new_y)?);

    let interval = ridge.analyze(&Data::new(x, y)?)?.intervals()?.at_level(0, 0.9)?;
    let fit = model.predict_row(&new_x[0])?;
    println!("The first: {fit:.0}, and nine times in ten within {:.0?}", interval.around(fit));
    Ok(())
}
