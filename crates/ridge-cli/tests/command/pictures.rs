//! Plots and the report, and users' text in every output.

use crate::support::{Folder, records};

/// The text of a well-formed SVG, with the height of each piece.
fn labels(svg: &str) -> Vec<(String, i32)> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts
        .map(|node| {
            (node.text().unwrap().trim().into(), node.attribute("y").unwrap().parse().unwrap())
        })
        .collect()
}

#[test]
fn every_kind_of_plot_is_drawn() {
    let folder = Folder::new();
    for (kind, label) in [
        ("fit", "least squares"),
        ("validation", "held-out MSE"),
        ("residuals", "observed − predicted"),
        ("path", "x^3"),
        ("learning", "ridge, held out"),
    ] {
        folder.ok(&format!("fit data/sine-log.csv -t y --poly 3 --plot p.svg --plot-kind {kind}"));
        assert!(labels(&folder.read("p.svg")).iter().any(|(text, _)| text == label), "{kind}");
    }
}

#[test]
fn a_png_has_its_text_without_any_system_font() {
    let folder = Folder::new();
    folder.ok("path flats.csv -t rent --plot p.PNG");
    let image = resvg::tiny_skia::Pixmap::load_png(folder.path("p.PNG")).unwrap();
    let title = &image.pixels()[..image.width() as usize * 50];
    assert!(title.iter().filter(|pixel| pixel.red() < 100).count() > 300);
}

#[test]
fn with_300_features_a_few_labels_stand_apart() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(5));
    let header: String = (0..300).map(|j| format!("band{j},")).collect();
    let mut row =
        |_| (0..301).map(|_| random.f64().to_string()).collect::<Vec<_>>().join(",") + "\n";
    folder.write("wide.csv", header + "y\n" + &(0..50).map(&mut row).collect::<String>());
    folder.ok("path wide.csv -t y --plot p.svg");
    let svg = folder.read("p.svg");
    let heights: Vec<_> =
        labels(&svg).into_iter().filter(|l| l.0.starts_with("band")).map(|l| l.1).collect();
    assert_eq!(heights.len(), 12);
    // The text is 12 pixels high, and a pixel is 8 units.
    assert!(heights.windows(2).all(|pair| pair[1] - pair[0] > 12 * 8));
    assert!(svg.matches("<polyline").count() > 300);
}

#[test]
fn the_report_stands_alone() {
    let folder = Folder::new();
    folder.ok("fit data/sine-log.csv -t y --poly 3 --stats --report r.html");
    let page = folder.read("r.html");
    assert_eq!(page.matches("<svg").count(), 6);
    assert!(page.contains("Held out (leave-one-out)") && page.contains("standard error"));
    assert!(
        ["<script", "<link", "src=", "href=", "url("].iter().all(|fetch| !page.contains(fetch))
    );
}

#[test]
fn names_and_levels_stay_text() {
    let folder = Folder::new();
    let levels = ["=1+1", "<script>", "\"say \"\"hi\"\"\"", "\x1b[31m"];
    let rows: String = (0..24)
        .map(|i| format!("{},{},{}\n", i * 7 % 11 - 5, levels[i as usize % 4], i % 5))
        .collect();
    folder.write("t.csv", format!("<b>,@kind,a&b\n{rows}"));
    let summary =
        folder.ok("fit t.csv -t a&b -o m.json --report r.html --plot p.svg --plot-kind path");
    assert!(summary.contains(r"@kind=\u{1b}[31m") && !summary.contains('\x1b'));
    let page = folder.read("r.html");
    assert!(page.contains("&lt;b&gt;") && !page.contains("<b>") && !page.contains("<script>"));
    assert!(labels(&folder.read("p.svg")).iter().any(|(text, _)| text == "@kind=say \"hi\""));
    let table = records(&folder.ok("predict m.json t.csv"));
    assert_eq!(table[0], ["prediction", "<b>", "'@kind", "a&b"]);
    assert_eq!(table[1][1..], ["-5", "'=1+1", "0"]);
    assert_eq!(table[3][2], "say \"hi\"");
    assert!(folder.json("show m.json")["targets"][0]["coefficients"]["@kind==1+1"].is_number());
}
