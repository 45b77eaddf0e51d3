//! One trial's node runs by slot, with its critical path.

use plotters::prelude::*;

use super::curves::{BLUE, GRID, INK, Mark, ORANGE, WIDTH, canvas, font};
use crate::analysis::{critical_path, slots};
use crate::report::formats::document::Chart;
use crate::report::wording::words::{plural, seconds};
use crate::results::Step;

/// A timeline with more steps than this is drawn in cells, so that its size has a bound.
const MOST_BARS: usize = 600;
const MOST_LANES: usize = 32;
const CELLS: usize = 60;

/// A stretch of one lane, in seconds.
struct Bar {
    lane: usize,
    from: f64,
    to: f64,
    is_idle: bool,
}

/// Each cell takes the kind of work that fills most of it, and like neighbours are joined.
fn coarsen(bars: &[Bar], lanes: usize, length: f64) -> Vec<Bar> {
    let cell = length / CELLS as f64;
    let mut filled = vec![[[0.0; 2]; CELLS]; lanes];
    for bar in bars {
        let first = (bar.from / cell) as usize;
        let last = (bar.to / cell) as usize;
        for (index, kinds) in filled[bar.lane]
            .iter_mut()
            .enumerate()
            .take(last + 1)
            .skip(first)
        {
            let overlap = bar.to.min((index + 1) as f64 * cell) - bar.from.max(index as f64 * cell);
            kinds[usize::from(bar.is_idle)] += overlap.max(f64::MIN_POSITIVE);
        }
    }
    let mut joined = Vec::new();
    for (lane, cells) in filled.iter().enumerate() {
        let kinds: Vec<_> = cells
            .iter()
            .map(|[work, idle]| (work + idle > 0.0).then_some(idle > work))
            .collect();
        let mut from = 0.0;
        for like in kinds.chunk_by(|a, b| a == b) {
            let to = from + like.len() as f64 * cell;
            joined.extend(like[0].map(|is_idle| Bar {
                lane,
                from,
                to,
                is_idle,
            }));
            from = to;
        }
    }
    joined
}

/// One trial by slot, on an axis of `length` seconds that the trials beside it share.
pub fn timeline(steps: &[Step], length: f64) -> Chart {
    let spans: Vec<_> = steps.iter().map(|step| (step.start, step.end)).collect();
    let (slot_of, peak) = slots(spans.iter().copied());
    let length = length.max(1e-6);
    let lanes = peak.clamp(1, MOST_LANES);
    let bar = |index: usize| {
        let Step {
            start,
            end,
            is_idle,
            ..
        } = steps[index];
        Bar {
            lane: slot_of[index] * lanes / peak,
            from: start.seconds(),
            to: end.seconds(),
            is_idle,
        }
    };
    let mut bars: Vec<_> = (0..steps.len()).map(bar).collect();
    let mut path: Vec<_> = critical_path(&spans).into_iter().map(bar).collect();
    if steps.len() > MOST_BARS {
        bars = coarsen(&bars, lanes, length);
        path = coarsen(&path, lanes, length);
    }
    let work = BLUE.filled();
    let idle = ORANGE.stroke_width(1);
    let legend = [
        (Mark::Box(work), "work"),
        (Mark::Box(idle), "idle: nothing to do"),
        (Mark::Bar, "critical path"),
    ];
    let pitch = (200 / lanes as u32).clamp(9, 26);
    let alternative = format!(
        "A timeline of {}, at most {peak} at once. {} had nothing to do.",
        plural(steps.len(), "node run"),
        steps.iter().filter(|step| step.is_idle).count()
    );
    let svg = canvas(
        lanes as u32 * pitch + 34,
        &legend.map(|(mark, label)| (mark, label.into())),
        |area| {
            let mut chart = ChartBuilder::on(area);
            chart
                .margin(4)
                .margin_right(26)
                .margin_left(22)
                .x_label_area_size(26);
            let mut chart = chart.build_cartesian_2d(0.0..length, lanes as f64..0.0)?;
            let mut mesh = chart.configure_mesh();
            let time = |time: &f64| {
                if *time == 0.0 {
                    "0".into()
                } else {
                    seconds(*time)
                }
            };
            mesh.disable_y_mesh()
                .max_light_lines(0)
                .bold_line_style(GRID)
                .axis_style(INK)
                .label_style(font());
            mesh.x_labels(6).x_label_formatter(&time).draw()?;
            // The last pixel is left out, so that runs that follow each other stay apart.
            let gap = length / f64::from(WIDTH);
            let shape = |bar: &Bar, top: f64, bottom: f64, style| {
                let lane = bar.lane as f64;
                let to = (bar.to - gap).max(bar.from + gap);
                Rectangle::new([(bar.from, lane + top), (to, lane + bottom)], style)
            };
            chart.draw_series(
                bars.iter()
                    .map(|bar| shape(bar, 0.06, 0.64, if bar.is_idle { idle } else { work })),
            )?;
            chart
                .draw_series(path.iter().map(|bar| shape(bar, 0.74, 0.88, INK.filled())))
                .map(drop)
        },
    );
    Chart { svg, alternative }
}
