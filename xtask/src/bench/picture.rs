//! The report as bars, in SVG. It has no background, and its colours stand out from white and black.

use super::report::{Row, figure};

const GREY: &str = "#737b85";
const BLUE: &str = "#2f7de1";

const WIDTH: usize = 760;
const HEADING_HEIGHT: usize = 36;
const ROW_HEIGHT: usize = 44;
const BAR_HEIGHT: usize = 15;
const BARS_START: f64 = 290.0;
const LONGEST_BAR: f64 = 390.0;
const GAP: f64 = 8.0;

/// Each row has its own scale, on which the slower program's bar is full.
pub(super) fn draw(rows: &[Row]) -> String {
    let height = HEADING_HEIGHT + rows.len() * ROW_HEIGHT;
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}" role="img" font-family="system-ui, sans-serif" font-size="13" fill="{GREY}">
<title>CPU time of the real tools and of Hydrant</title>
<text x="{BARS_START}" y="18" font-weight="600">CPU time of the real tool, and of <tspan fill="{BLUE}">Hydrant</tspan></text>
"#
    );
    for (place, row) in rows.iter().enumerate() {
        let top = HEADING_HEIGHT + place * ROW_HEIGHT;
        let (x, y) = (BARS_START - GAP, top + BAR_HEIGHT + 5);
        let workload = row.workload.replace('&', "&amp;").replace('<', "&lt;");
        svg += &format!("<text x=\"{x}\" y=\"{y}\" text-anchor=\"end\">{workload}</text>\n");

        let (tool, hydrant) = (row.tool.cpu_ms, row.hydrant.cpu_ms);
        let scale = LONGEST_BAR / tool.max(hydrant);
        svg += &bar(top, tool * scale, GREY, &format!("{} ms", figure(tool)));
        let label = format!("{} ms: {}× less", figure(hydrant), figure(row.ratio()));
        svg += &bar(top + BAR_HEIGHT + 2, hydrant * scale, BLUE, &label);
    }
    svg + "</svg>\n"
}

fn bar(top: usize, length: f64, colour: &str, label: &str) -> String {
    let (x, y) = (BARS_START + length + GAP, top + BAR_HEIGHT - 3);
    format!(
        "<g fill=\"{colour}\"><rect x=\"{BARS_START}\" y=\"{top}\" width=\"{length:.1}\" \
         height=\"{BAR_HEIGHT}\"/><text x=\"{x:.1}\" y=\"{y}\">{label}</text></g>\n"
    )
}
