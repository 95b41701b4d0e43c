//! Draws charts as SVG.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use unicode_width::UnicodeWidthStr;

use super::axis::Axis;
use super::{Chart, Mark, Series};
use crate::text::shortened;

/// plotters rounds to whole units, which makes curves wobble, so a pixel is several units.
const PX: i32 = 8;
/// The height of a line of labels, and a generous width for one letter.
const LINE: i32 = 17;
const LETTER: i32 = 8;
const LONGEST_LABEL: usize = 26;
const FONTS: &str = "DejaVu Sans, Verdana, sans-serif";
const INK: RGBColor = RGBColor(0x22, 0x27, 0x2e);
const GRID: RGBColor = RGBColor(0xe8, 0xea, 0xed);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Point = (i32, i32);

/// The pixels of a chart.
#[derive(Clone, Copy)]
struct Frame {
    width: i32,
    height: i32,
    is_titled: bool,
}

/// The charts, one above another, as one SVG element.
pub fn svg(charts: &[Chart]) -> Result<String> {
    stacked(charts, Frame { width: 880, height: 500, is_titled: true })
}

/// A chart for a page that sets its title. Unless it is wide, it stays legible on a phone.
pub fn tile(chart: &Chart) -> Result<String> {
    let (width, height) = if chart.is_wide() { (880, 440) } else { (440, 350) };
    stacked(std::slice::from_ref(chart), Frame { width, height, is_titled: false })
}

fn stacked(charts: &[Chart], size: Frame) -> Result<String> {
    let (mut svg, width, height) = (String::new(), size.width, size.height * charts.len() as i32);
    {
        let units = ((width * PX) as u32, (height * PX) as u32);
        let root = SVGBackend::with_string(&mut svg, units).into_drawing_area();
        root.fill(&WHITE)?;
        for (chart, area) in charts.iter().zip(root.split_evenly((charts.len(), 1))) {
            draw(chart, &area, size)?;
        }
        root.present()?;
    }
    let size = |scale| format!(r#"width="{}" height="{}""#, width * scale, height * scale);
    Ok(svg.replacen(&size(PX), &size(1), 1))
}

fn font(pixels: i32, colour: RGBColor) -> TextStyle<'static> {
    // plotters divides a size by 1.24 as it writes it.
    (FONTS, f64::from(pixels * PX) * 1.24).into_font().color(&colour)
}

fn write(area: &Area<'_>, text: &str, style: TextStyle<'_>, side: HPos, at: Point) -> Result<()> {
    Ok(area.draw_text(text, &style.pos(Pos::new(side, VPos::Center)), at)?)
}

fn pen(colour: RGBColor, pixels: f64) -> ShapeStyle {
    colour.stroke_width((pixels * f64::from(PX)) as u32)
}

fn draw(chart: &Chart, area: &Area<'_>, size: Frame) -> Result<()> {
    let points = || chart.series.iter().flat_map(|series| &series.points);
    let ceiling = chart.y_ceiling.unwrap_or(f64::INFINITY);
    let x_margin = if chart.log_x { 0.0 } else { 0.02 };
    let xs = points().map(|point| point.0).chain(chart.marker.as_ref().map(|marker| marker.0));
    let x = Axis::holding(xs, chart.log_x, x_margin);
    let y =
        Axis::holding(points().map(|point| point.1).filter(|y| *y <= ceiling), chart.log_y, 0.05);

    let named: Vec<_> = (chart.series.iter())
        .filter(|series| series.points.iter().any(|point| point.1.is_finite()))
        .filter_map(|series| Some((shortened(series.name.as_ref()?, LONGEST_LABEL), series)))
        .collect();
    let mut builder = ChartBuilder::on(area);
    let top = if size.is_titled { 50 } else { 14 } * PX;
    let (indent, side) = if size.width > 600 { (98, 14) } else { (8, 2) };
    let room = indent * PX..size.width * PX;
    let legend_end = if chart.label_curves { top } else { legend(area, &named, room, top)? };
    builder.margin(side * PX).margin_top(legend_end + 16 * PX).x_label_area_size(46 * PX);
    if chart.label_curves {
        let widest = named.iter().map(|(name, _)| name.width()).max().unwrap_or(0) as i32;
        builder.margin_left((widest * LETTER + 46) * PX).right_y_label_area_size(84 * PX);
    } else {
        builder.margin_right((side + 18) * PX).y_label_area_size((side + 70) * PX);
    }
    let mut frame = builder.build_cartesian_2d(x.clone(), y.clone())?;
    (frame.configure_mesh().x_labels(size.width as usize / 80).y_labels(9).max_light_lines(0))
        .bold_line_style(pen(GRID, 1.0))
        .axis_style(pen(INK, 0.8))
        .set_all_tick_mark_size(4 * PX)
        .label_style(font(12, INK))
        .axis_desc_style(font(13, INK))
        .x_desc(shortened(&chart.x_label, size.width as usize / 10))
        .y_desc(shortened(&chart.y_label, size.height as usize / 10))
        .draw()?;

    let (left, top) = area.get_base_pixel();
    let place = |&(a, b): &(f64, f64)| {
        let position = (x.position(a), y.position(b).min(y.range().end));
        let (across, down) = frame.backend_coord(&position);
        (position.0.is_finite() && position.1.is_finite() && !b.is_nan())
            .then(|| (across - left, down - top))
    };
    for series in &chart.series {
        // A curve is broken where it runs off the top.
        for run in series.points.split(|point| point.1 > ceiling && series.mark != Mark::Band) {
            paint(area, series, run.iter().filter_map(place).collect())?;
        }
    }

    let (across, down) = frame.plotting_area().get_pixel_range();
    let (across, down) = (across.start - left..across.end - left, down.start - top..down.end - top);
    if size.is_titled {
        write(area, &shortened(&chart.title, 90), font(16, INK), HPos::Left, (16 * PX, 22 * PX))?;
    }
    if let Some((value, name)) = &chart.marker {
        let at = frame.backend_coord(&(x.position(*value), 0.0)).0 - left;
        let line = [(at, down.start), (at, down.end)];
        area.draw(&DashedPathElement::new(line, 5 * PX, 4 * PX, pen(INK, 1.2)))?;
        let left_half = at < across.start.midpoint(across.end);
        let (side, gap) = if left_half { (HPos::Left, 6) } else { (HPos::Right, -6) };
        write(area, name, font(12, INK), side, (at + gap * PX, down.start + 9 * PX))?;
    }
    if chart.label_curves {
        let ends = named.iter().filter_map(|(name, series)| {
            Some((series.points.iter().find_map(place)?, name.as_str(), series.colour))
        });
        label_ends(area, ends.collect(), across.start, down)?;
    }
    Ok(())
}

fn paint(area: &Area<'_>, series: &Series, points: Vec<Point>) -> Result<()> {
    let colour = series.colour;
    match series.mark {
        _ if points.is_empty() => {}
        Mark::Band => area.draw(&Polygon::new(points, colour.mix(0.15).filled()))?,
        Mark::Dots => {
            let (radius, opacity) = if series.points.len() > 500 { (2, 0.4) } else { (3, 0.65) };
            for point in points {
                area.draw(&Circle::new(point, radius * PX, colour.mix(opacity).filled()))?;
            }
        }
        _ if points.len() == 1 => area.draw(&Circle::new(points[0], 3 * PX, colour.filled()))?,
        Mark::Line => area.draw(&PathElement::new(points, pen(colour, 2.0)))?,
        Mark::Hairline => area.draw(&PathElement::new(points, pen(colour, 0.8)))?,
        Mark::Dashes => {
            area.draw(&DashedPathElement::new(points, 6 * PX, 4 * PX, pen(colour, 1.8)))?;
        }
    }
    Ok(())
}

/// Rows of samples and names above the plot, where they hide nothing. Returns the height of the last.
fn legend(
    area: &Area<'_>,
    named: &[(String, &Series)],
    room: std::ops::Range<i32>,
    mut y: i32,
) -> Result<i32> {
    let mut x = room.start;
    for (name, series) in named {
        if x > room.start && x + (32 + name.width() as i32 * (LETTER - 1)) * PX > room.end {
            (x, y) = (room.start, y + LINE * PX);
        }
        let (end, half) = (x + 26 * PX, 5 * PX);
        let sample = match series.mark {
            Mark::Dots => vec![(end - 5 * PX, y)],
            Mark::Band => vec![(x, y - half), (end, y - half), (end, y + half), (x, y + half)],
            _ => vec![(x, y), (end, y)],
        };
        paint(area, series, sample)?;
        write(area, name, font(12, INK), HPos::Left, (end + 6 * PX, y))?;
        x = end + (name.width() as i32 * (LETTER - 1) + 18) * PX;
    }
    Ok(y)
}

/// Names each curve in the left margin, as near to its end as the other names allow.
fn label_ends(
    area: &Area<'_>,
    mut ends: Vec<(Point, &str, RGBColor)>,
    edge: i32,
    down: std::ops::Range<i32>,
) -> Result<()> {
    ends.sort_by_key(|((_, y), ..)| *y);
    let wanted: Vec<_> = ends.iter().map(|((_, y), ..)| *y).collect();
    for ((end, name, colour), y) in ends.into_iter().zip(spread(&wanted, LINE * PX, down)) {
        let leader = [(edge - 26 * PX, y), (edge - 20 * PX, y), (edge - 2 * PX, end.1), end];
        area.draw(&PathElement::new(leader, pen(colour, 0.8)))?;
        write(area, name, font(12, colour), HPos::Right, (edge - 30 * PX, y))?;
    }
    Ok(())
}

/// Moves rising positions at least `gap` apart: the mean of pushing them down and pushing them up.
fn spread(wanted: &[i32], gap: i32, within: std::ops::Range<i32>) -> Vec<i32> {
    // Less i gaps, the i-th position only has to be no lower than the one before.
    let packed: Vec<i32> = wanted.iter().zip(0..).map(|(y, i)| y - i * gap).collect();
    let last = within.end - gap * (wanted.len() as i32 - 1);
    let settle = |i: usize| {
        let pushed_down = packed[..=i].iter().fold(i32::MIN, |a, &b| a.max(b));
        let pushed_up = packed[i..].iter().fold(i32::MAX, |a, &b| a.min(b));
        pushed_down.midpoint(pushed_up).min(last).max(within.start) + i as i32 * gap
    };
    (0..wanted.len()).map(settle).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn labels_part_evenly_and_stay_inside() {
        assert_eq!(super::spread(&[50, 50, 50, 90], 10, 0..100), [40, 50, 60, 90]);
        assert_eq!(super::spread(&[0, 0, 100, 100], 10, 0..100), [0, 10, 90, 100]);
    }
}
