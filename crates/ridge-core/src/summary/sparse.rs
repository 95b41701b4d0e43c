//! Moments of a sparse matrix, in time that follows its non-zeros.

use super::{Depth, Moments, Products, dense};
use crate::data::{Data, Dense, Features, Sparse};
use crate::design::{Design, Pace, Panel, Response, Source, SparseCentre};
use crate::error::Result;
use crate::linalg::Context;
use crate::linalg::Mat;
use crate::linalg::vector::add_scaled;

/// Above a seventh full, dense panels multiply faster than scattered outer products.
pub(super) fn suits(source: &Source<'_>, depth: Depth) -> bool {
    source.sparse_row_length().is_some_and(|length| match depth {
        Depth::Marginals => true,
        Depth::Gram => 7 * length <= source.features(),
        Depth::RoughGram | Depth::Root => false,
    })
}

pub(super) fn scan(context: &Context, source: &Source<'_>, depth: Depth) -> Result<Moments> {
    let scan = |panel: Panel<'_>| {
        let Features::Sparse(x) = &panel.data.x else { return None };
        Some(marginals(context, source, panel, x).and_then(|mut moments| {
            if depth == Depth::Gram {
                moments.products = Products::Gram(gram(context, source, x, &moments)?);
            }
            Ok(moments)
        }))
    };
    source.in_memory(scan).flatten().expect("the source is a sparse matrix in memory")
}

/// The sums of one column over its stored values.
#[derive(Clone, Copy, Default)]
struct Column {
    count: usize,
    weight: f64,
    sum: f64,
}

fn marginals(
    context: &Context,
    source: &Source<'_>,
    all: Panel<'_>,
    x: &Sparse<'_>,
) -> Result<Moments> {
    let (p, t) = (source.features(), source.targets());
    let mut moments = Moments::empty(p, t, Depth::Marginals);
    if all.len == 0 {
        return Ok(moments);
    }
    let weights: Vec<f64> = spread_weights(all);
    let targets = Data::from_views(Features::Dense(all.data.y), Dense::column(&weights))?;
    let targets = Source::new(targets.weighted(&weights)?)?;
    let y = dense::scan(context, &targets, Depth::Marginals)?;
    (moments.count, moments.weight) = (y.count, y.weight);
    moments.centre.origin[p..].copy_from_slice(&y.centre.origin[..t]);
    moments.centre.offset[p..].copy_from_slice(&y.centre.offset[..t]);
    moments.squares[p..].copy_from_slice(&y.squares[..t]);

    // Columns that the row does not store have an origin of 0.
    let (origin, offset) = (&mut moments.centre.origin, &mut moments.centre.offset);
    x.entries(all.row(all.heaviest())).for_each(|(j, value)| origin[j] = value);
    let pace = Pace::new(4 * x.non_zeros() / x.rows(), 0);
    let start = || vec![Column::default(); p];
    let lanes = source.fold(&context.threads, pace, start, |columns, panel| {
        for i in 0..panel.len {
            let weight = panel.weight(i);
            for (j, value) in x.entries(panel.row(i)) {
                let column = &mut columns[j];
                column.count += 1;
                column.weight += weight;
                column.sum += weight * (value - origin[j]);
            }
        }
        Ok(())
    })?;
    for j in 0..p {
        let parts = || lanes.iter().map(|columns| columns[j]);
        let full = parts().map(|part| part.count).sum::<usize>() == all.len;
        let stored: f64 = parts().map(|part| part.weight).sum();
        let zeros = if full { 0.0 } else { (y.weight - stored).max(0.0) };
        offset[j] = (parts().map(|part| part.sum).sum::<f64>() - zeros * origin[j]) / y.weight;
        moments.squares[j] = zeros * (origin[j] + offset[j]).powi(2);
    }
    let lanes = source.fold(
        &context.threads,
        pace,
        || vec![0.0; p],
        |squares, panel| {
            for i in 0..panel.len {
                for (j, value) in x.entries(panel.row(i)) {
                    squares[j] += panel.weight(i) * ((value - origin[j]) - offset[j]).powi(2);
                }
            }
            Ok(())
        },
    )?;
    lanes.iter().for_each(|squares| add_scaled(&mut moments.squares, 1.0, squares));
    Ok(moments)
}

/// The weight of every row of the batch, 0 for those that are not in the panel.
fn spread_weights(panel: Panel<'_>) -> Vec<f64> {
    let mut weights = vec![0.0; panel.data.x.rows()];
    (0..panel.len).for_each(|i| weights[panel.row(i)] = panel.weight(i));
    weights
}

/// Σw·xxᵀ − n·x̄x̄ᵀ, above Σw·(y − ȳ)xᵀ.
fn gram(context: &Context, source: &Source<'_>, x: &Sparse<'_>, moments: &Moments) -> Result<Mat> {
    let (p, t) = (source.features(), source.targets());
    if moments.count == 0 {
        return Ok(Mat::zeros(p + t, p));
    }
    let centre = SparseCentre::new(x, &moments.centre, |j| moments.variance(j));
    let stored = centre.matrix(x);
    let length = stored.non_zeros() / stored.rows();
    let pace = Pace { held: (p + t) * p, ..Pace::new(length, 20 * length * length) };
    let lanes = source.fold(
        &context.threads,
        pace,
        || Mat::zeros(p + t, p),
        |gram, panel| {
            (0..panel.len).for_each(|i| stored.add_outer(panel.row(i), panel.weight(i), gram));
            Ok(())
        },
    )?;
    let mut gram = Mat::sum(lanes);
    for a in 0..p {
        add_scaled(&mut gram.row_mut(a)[..a], -moments.weight * centre.mean[a], &centre.mean);
        gram[(a, a)] = moments.squares[a];
    }
    gram.mirror_lower();
    let rows = Design { context, source, centre: &moments.centre, sparse: Some(&centre) };
    let (cross, _) =
        rows.normal_residuals(&Mat::zeros(t, p), Response::Targets(&Vec::from_iter(0..t)))?;
    gram.as_mut_slice()[p * p..].copy_from_slice(cross.as_slice());
    Ok(gram)
}
