//! Headings, sentences and tables, set as plain text or as HTML.

use std::fmt::Write;

use maud::{Markup, html};
use unicode_width::UnicodeWidthStr;

use crate::text::{printable, shortened};

const WIDEST_CELL: usize = 48;

#[derive(Default)]
pub struct Document {
    blocks: Vec<Block>,
}

enum Block {
    Heading(String),
    Line(String),
    /// The first row is the header. The first column is set to the left, and the rest to the right.
    Table(Vec<Vec<String>>),
}

impl Document {
    pub fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    pub fn line(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Line(text.into()));
    }

    pub fn table(
        &mut self,
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        let header = header.into_iter().map(Into::into).collect();
        self.blocks.push(Block::Table([header].into_iter().chain(rows).collect()));
    }

    pub fn text(&self) -> String {
        let mut out = String::new();
        for block in &self.blocks {
            let _ = match block {
                Block::Heading(text) if out.is_empty() => writeln!(out, "{}", printable(text)),
                Block::Heading(text) => writeln!(out, "\n{}", printable(text)),
                Block::Line(text) => writeln!(out, "  {}", printable(text)),
                Block::Table(rows) => write!(out, "{}", aligned(rows)),
            };
        }
        out
    }

    pub fn html(&self) -> Markup {
        html! {
            @for block in &self.blocks {
                @match block {
                    Block::Heading(text) => h3 { (printable(text)) },
                    Block::Line(text) => p { (printable(text)) },
                    Block::Table(rows) => .table {
                        table {
                            thead { tr { @for cell in &rows[0] { th { (printable(cell)) } } } }
                            tbody {
                                @for row in &rows[1..] {
                                    tr { @for cell in row { td { (printable(cell)) } } }
                                }
                            }
                        }
                    },
                }
            }
        }
    }
}

fn aligned(rows: &[Vec<String>]) -> String {
    let cells = |row: &Vec<String>| row.iter().map(|cell| shortened(cell, WIDEST_CELL)).collect();
    let rows: Vec<Vec<String>> = rows.iter().map(cells).collect();
    let width =
        |j| rows.iter().filter_map(|row| row.get(j)).map(|cell: &String| cell.width()).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let mut out = String::new();
    for row in &rows {
        let mut line = String::new();
        for (j, (cell, width)) in row.iter().zip(&widths).enumerate() {
            let gap = " ".repeat(width - cell.width());
            line.extend(if j == 0 { ["  ", cell, &gap] } else { ["   ", &gap, cell] });
        }
        out.extend([line.trim_end(), "\n"]);
    }
    out
}
