//! Plots: `charts` and `checks` say what each one shows, `draw` makes SVG of it, and a PNG is that SVG, rendered.

mod axis;
pub mod charts;
pub mod checks;
mod draw;

use std::path::Path;

use anyhow::{Context, Result};
use plotters::style::RGBColor;
use resvg::{tiny_skia, usvg};

pub use self::draw::tile;
use crate::console::Console;
use crate::output::ending;

/// Pixels of a PNG for each pixel of the SVG, so that it is sharp on dense screens.
const PNG_DENSITY: f32 = 1.5;

/// One panel of a picture.
#[derive(Default)]
pub struct Chart {
    title: String,
    x_label: String,
    y_label: String,
    log_x: bool,
    log_y: bool,
    /// Values above this run off the top, so that one wild curve does not flatten the others.
    y_ceiling: Option<f64>,
    /// Later series lie on top of earlier ones.
    series: Vec<Series>,
    /// A vertical line and its name.
    marker: Option<(f64, String)>,
    /// Names the series at their left ends, and not in a legend.
    label_curves: bool,
}

impl Chart {
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Whether it needs the whole width of a page.
    pub fn is_wide(&self) -> bool {
        self.label_curves
    }
}

struct Series {
    name: Option<String>,
    mark: Mark,
    colour: RGBColor,
    points: Vec<(f64, f64)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Line,
    Hairline,
    Dashes,
    Dots,
    /// The points outline a shaded region.
    Band,
}

/// The contents of a picture file, with the charts one above another.
pub fn picture(charts: &[Chart], path: &Path) -> Result<Vec<u8>> {
    let svg = draw::svg(charts)?;
    if ending(path) == "png" { png(&svg) } else { Ok(svg.into_bytes()) }
}

/// Sets all text in the one font that the command carries.
struct BuiltInFont;

impl usvg::FontResolver for BuiltInFont {
    fn select_font(&self, _: &usvg::Font) -> Option<usvg::FontKey> {
        Some(usvg::FontKey(0))
    }

    fn select_fallback(
        &self,
        _: char,
        _: &usvg::Font,
        _: &[usvg::FontKey],
    ) -> Option<usvg::FontKey> {
        None
    }

    fn load(&self, _: usvg::FontKey) -> Option<usvg::FontData> {
        Some(usvg::FontData::new(dejavu::sans::regular(), 0))
    }
}

fn png(svg: &str) -> Result<Vec<u8>> {
    let resolvers = usvg::Resolvers { font: &BuiltInFont, ..usvg::Resolvers::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)?;
    let size = tree.size().to_int_size().scale_by(PNG_DENSITY);
    let pixels = size.and_then(|size| tiny_skia::Pixmap::new(size.width(), size.height()));
    let mut pixels = pixels.context("the picture is too large for a PNG; write an SVG")?;
    let scale = tiny_skia::Transform::from_scale(PNG_DENSITY, PNG_DENSITY);
    resvg::render(&tree, scale, &mut pixels.as_mut());
    Ok(pixels.encode_png()?)
}

/// Says so if there are more targets than are drawn.
pub fn note_omissions(job: &ridge_model::Job<'_>, console: &Console) {
    let (drawn, all) = (charts::MOST_TARGETS, job.rows().targets());
    if all > drawn {
        console.notice(format!("the plots show the first {drawn} of {all} targets or classes"));
    }
}
