//! Bar charts of ratios, side by side, with a line at 1.

use super::Ratios;

const PANEL_WIDTH: usize = 420;
const LABEL_WIDTH: usize = 120;
const ROW_HEIGHT: usize = 22;
const TOP: usize = 36;
const LENGTH_OF_ONE: f64 = 190.0;

pub fn draw(panels: &[(&str, &Ratios)]) -> String {
    let bottom = TOP + ROW_HEIGHT * panels.iter().map(|(_, ratios)| ratios.len()).max().unwrap_or(0);
    let (width, height) = (PANEL_WIDTH * panels.len(), bottom + 24);
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="13">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
    ];
    for (index, (title, ratios)) in panels.iter().enumerate() {
        let left = index * PANEL_WIDTH + LABEL_WIDTH;
        lines.push(format!(r#"<text x="{}" y="20" font-weight="bold">{title}</text>"#, left - LABEL_WIDTH + 10));
        for (row, (name, ratio)) in ratios.iter().enumerate() {
            let (y, length) = (TOP + row * ROW_HEIGHT, ratio * LENGTH_OF_ONE);
            lines.push(format!(r#"<text x="{}" y="{}" text-anchor="end">{name}</text>"#, left - 6, y + 13));
            lines.push(format!(r#"<rect x="{left}" y="{y}" width="{length:.0}" height="16" fill="steelblue"/>"#));
        }
        let one = left as f64 + LENGTH_OF_ONE;
        lines.push(format!(r#"<path d="M{one} {} V{bottom}" stroke="black"/>"#, TOP - 4));
        lines.push(format!(r#"<text x="{one}" y="{}" text-anchor="middle">1 (shorter is better)</text>"#, bottom + 15));
    }
    lines.join("\n") + "\n</svg>\n"
}
