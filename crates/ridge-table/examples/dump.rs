//! Prints a table as the numbers that a fit would see: `dump FILE TARGET [ROWS]`.

use ridge_core::{Features, Rows};
use ridge_table::{Options, Training};

fn dump(path: &str, target: &str, mut left: usize) -> Result<(), Box<dyn std::error::Error>> {
    let options = Options { targets: vec![target.into()], ..Options::default() };
    let table = Training::read(path.as_ref(), &options, &|_, _| ())?;
    table.notices().iter().for_each(|notice| eprintln!("{notice}"));
    eprintln!("{} rows, {} features", table.rows(), table.features());
    if left > 0 {
        println!("{target:?} {:?}", table.encoding().feature_names());
    }
    Ok(table.replay(&mut |batch| {
        for i in 0..batch.y().rows().min(left) {
            let x: Vec<_> = match batch.x() {
                Features::Dense(x) => (0..x.cols()).map(|j| x.get(i, j).to_string()).collect(),
                Features::Sparse(x) => x.entries(i).map(|(j, x)| format!("{j}:{x}")).collect(),
            };
            println!("{} {}", batch.y().get(i, 0), x.join(" "));
            left -= 1;
        }
        Ok(())
    })?)
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let outcome = match &arguments[..] {
        [path, target] => dump(path, target, usize::MAX),
        [path, target, rows] if let Ok(rows) = rows.parse() => dump(path, target, rows),
        _ => Err("usage: dump FILE TARGET [ROWS]".into()),
    };
    if let Err(error) = outcome {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}
