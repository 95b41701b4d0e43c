//! The columns by how far they move predictions, with a category's levels folded under it.

use std::ops::Range;

use maud::{Markup, html};
use ridge::Mat;
use ridge_model::{Explanation, ModelFile};
use ridge_table::{Kind, Part};

use super::summary::Limits;
use crate::text::{change, printable, signed};

/// What a report lists, unless all is asked for.
const COLUMNS: usize = 30;
const LEVELS: usize = 50;

/// `importance` is that of `explanation`.
pub fn html(
    file: &ModelFile,
    explanation: &Explanation<'_>,
    importance: &Mat,
    limits: Limits,
) -> Markup {
    let (encoding, slopes) = (file.encoding(), explanation.slopes());
    let (names, averages, parts) =
        (encoding.feature_names(), encoding.averages(), encoding.parts());
    let is_all = limits.targets == usize::MAX;
    let (columns, levels) = if is_all { (usize::MAX, usize::MAX) } else { (COLUMNS, LEVELS) };
    let effect = if encoding.log_target() { change } else { signed };
    let spans = Vec::from_iter(encoding.columns().map(|(_, span)| span));
    let one = |t: usize, k: usize, most: f64| {
        let own = spans.get(k).cloned().unwrap_or_default();
        let parts = &parts[parts.partition_point(|part| part.span.start < own.start)..];
        let parts = &parts[..parts.partition_point(|part| part.span.end <= own.end)];
        let against_average = |span: Range<usize>| {
            let average: f64 = span.clone().map(|j| averages[j] * slopes[(j, t)]).sum();
            Vec::from_iter(span.map(|j| (&names[j], slopes[(j, t)] - average)))
        };
        let folded = parts.iter().filter(|part| part.kind == Kind::Levels && part.span.len() > 1);
        let mut folded = Vec::from_iter(folded.flat_map(|part| against_average(part.span.clone())));
        let count = folded.len();
        folded.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        folded.truncate(levels);
        folded.sort_by(|a, b| b.1.total_cmp(&a.1));
        let slope = |part: &Part| effect(slopes[(part.span.start, t)]);
        let how = match parts.first() {
            None => "beside the columns' own effects".into(),
            Some(part) if file.summary().smoothed.contains(&part.name) => "along a curve".into(),
            Some(part) => match (part.kind, part.span.len()) {
                (Kind::Trend, _) => format!("{} a year", slope(part)),
                (Kind::Number, 1) => format!("{} for each unit", slope(part)),
                (Kind::Number, _) => "along a polynomial".into(),
                (Kind::Levels, 1) => format!("{} for {}", slope(part), names[part.span.start]),
                (Kind::Levels, count) => format!("{count} levels"),
            },
        };
        let size = importance[(k, t)];
        let row = html! {
            span.name { (printable(&explanation.names[k])) }
            span.bar { span style={ "width:" (format!("{:.1}", 100.0 * size / most)) "%" } {} }
            span.size { (effect(size).trim_start_matches('+')) }
            span.how { (printable(&how)) }
        };
        html! {
            @if folded.is_empty() { .column { (row) } } @else {
                details {
                    summary.column { (row) }
                    .table { table {
                        thead { tr { th { "level" } th { "against the average" } } }
                        tbody { @for (name, value) in &folded { tr { td { (printable(name)) } td { (effect(*value)) } } } }
                    } }
                    @if count > folded.len() { p.aside { "… and " (count - folded.len()) " nearer the average" } }
                }
            }
        }
    };
    let unit = match encoding.classes() {
        Some(_) => "the log-odds",
        None if encoding.log_target() => "a prediction, in percent",
        None => "a prediction",
    };
    html! {
        p { "Each bar shows how far a column typically moves " (unit) ", with the others held still. These are associations, not causes." }
        @for (t, output) in file.outputs().iter().enumerate().take(limits.targets) {
            @let order = ranked(&importance.column(t));
            h3 { "Importance for " (printable(output)) }
            @for &k in order.iter().take(columns) { (one(t, k, importance[(order[0], t)].max(f64::MIN_POSITIVE))) }
            @if order.len() > columns { p.aside { "… and " (order.len() - columns) " that matter less" } }
        }
    }
}

/// Places, from that of the greatest value down.
fn ranked(values: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..values.len());
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}
