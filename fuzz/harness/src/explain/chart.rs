//! A line chart, as inline SVG.

use maud::{Markup, html};

const WIDTH: f64 = 480.0;
const HEIGHT: f64 = 170.0;
const LEFT: f64 = 52.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = HEIGHT - 24.0;

/// A value over time in seconds. Both axes start at zero.
pub(super) fn chart(title: &str, points: &[(f64, f64)]) -> Markup {
    let end = points.iter().map(|point| point.0).fold(0.01, f64::max);
    let peak = points.iter().map(|point| point.1).fold(1.0, f64::max);
    let value_step = round_step(peak).max(1.0);
    let top = (peak / value_step).ceil() * value_step;
    let x = |seconds: f64| LEFT + seconds / end * (RIGHT - LEFT);
    let y = |value: f64| BOTTOM - value / top * (BOTTOM - TOP);
    let line: Vec<String> =
        points.iter().map(|&(s, v)| format!("{:.1},{:.1}", x(s), y(v))).collect();
    let ticks =
        |step: f64, last: f64| (0..=(last / step + 1e-6) as u32).map(move |n| f64::from(n) * step);
    html! {
        figure.chart {
            figcaption { (title) }
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(title) {
                @for value in ticks(value_step, top) {
                    line x1=(LEFT) x2=(RIGHT) y1=(y(value)) y2=(y(value)) {}
                    text x=(LEFT - 6.0) y=(y(value) + 4.0) text-anchor="end" { (value) }
                }
                @for seconds in ticks(round_step(end), end) {
                    text x=(x(seconds)) y=(HEIGHT - 6.0) text-anchor="middle" { (seconds as f32) " s" }
                }
                polyline points=(line.join(" ")) {}
            }
        }
    }
}

/// One, two or five times a power of ten, such that a few steps cover `range`.
fn round_step(range: f64) -> f64 {
    let power = 10f64.powf((range / 4.0).log10().floor());
    [1.0, 2.0, 5.0, 10.0]
        .map(|n| n * power)
        .into_iter()
        .find(|&step| range / step <= 5.0)
        .unwrap_or(range)
}
