//! The report: one HTML page that needs no other file, and runs no script.

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::plot::{self, Chart};
use crate::text::printable;

/// Charts of one kind, and a sentence on how to read them.
pub struct Figures {
    pub charts: Vec<Chart>,
    pub caption: String,
}

/// Side by side where the page is wide enough. Of several charts, the first has the caption.
pub fn figures(all: &[Figures]) -> Result<Markup> {
    let mut drawn = Vec::new();
    for Figures { charts, caption } in all {
        for (k, chart) in charts.iter().enumerate() {
            drawn.push(html! {
                figure.wide[chart.is_wide()] {
                    h4 { (printable(chart.title())) }
                    .picture { (PreEscaped(plot::tile(chart)?)) }
                    @if k == 0 { figcaption { (caption) } }
                }
            });
        }
    }
    Ok(html! { @if !drawn.is_empty() { .figures { @for figure in drawn { (figure) } } } })
}

/// Each note as a sentence.
pub fn notes(notes: &[String]) -> Markup {
    let sentence = |note: &str| {
        let mut letters = note.chars();
        letters
            .next()
            .into_iter()
            .flat_map(char::to_uppercase)
            .chain(letters)
            .chain(['.'])
            .collect::<String>()
    };
    html! { ul { @for note in notes { li { (printable(&sentence(note))) } } } }
}

pub fn page(
    title: &str,
    origin: &[(&str, String)],
    sections: &[(&str, Markup)],
    foot: &str,
) -> String {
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
                dl { @for (label, text) in origin { dt { (label) } dd { (printable(text)) } } }
                @for (heading, body) in sections.iter().filter(|section| !section.1.0.is_empty()) {
                    h2 { (heading) }
                    (body)
                }
                footer { (foot) }
            }
        }
    };
    page.into_string()
}
