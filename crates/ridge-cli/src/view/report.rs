//! The report: one HTML page that needs no other file, and runs no script.

use anyhow::Result;
use maud::{DOCTYPE, PreEscaped, html};

use super::document::Document;
use super::text::printable;
use crate::plot::{self, Chart};

/// A chart, and a sentence on how to read it.
pub struct Figure {
    pub chart: Chart,
    pub caption: &'static str,
}

pub fn page(
    title: &str,
    summary: &Document,
    notices: &[String],
    figures: &[Figure],
) -> Result<String> {
    let drawn = figures.iter().map(|figure| plot::svg(std::slice::from_ref(&figure.chart)));
    let drawn = drawn.collect::<Result<Vec<_>>>()?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (printable(title)) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                h1 { (printable(title)) }
                (summary.html())
                @if !notices.is_empty() {
                    h2 { "Notes" }
                    ul { @for notice in notices { li { (notice) } } }
                }
                @for (svg, figure) in drawn.iter().zip(figures) {
                    figure { (PreEscaped(svg)) figcaption { (figure.caption) } }
                }
            }
        }
    };
    Ok(page.into_string())
}
