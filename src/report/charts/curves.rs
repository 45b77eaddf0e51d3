//! The charts, as SVG.
//! Nothing in them is told by hue alone: shapes, outlines and lightness differ too.

use std::collections::BTreeMap;

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::report::focus::Focus;
use crate::report::formats::document::{Chart, one_line};

use crate::analysis::{Metric, Summary};
use crate::report::sections::planning::floors;
use crate::report::view::Simulation;
use crate::report::wording::words::count;

/// Swaps the colours below for a dark page.
pub const STYLE: &str = include_str!("chart.css");
pub const INK: RGBColor = RGBColor(0x1b, 0x1f, 0x24);
pub const GRID: RGBColor = RGBColor(0xd5, 0xda, 0xe0);
pub const BLUE: RGBColor = RGBColor(0x0b, 0x53, 0x94);
pub const ORANGE: RGBColor = RGBColor(0xe6, 0x8a, 0x00);
const PALE: RGBColor = RGBColor(0xb5, 0xd8, 0xf2);
pub const GREY: RGBColor = RGBColor(0x85, 0x8d, 0x96);
const SERIES: [RGBColor; 4] = [BLUE, ORANGE, GREY, INK];
/// For each series, the length of a dash and of a gap. The first line is whole.
const DASHES: [(u32, u32); 4] = [(1000, 0), (7, 4), (2, 4), (14, 4)];

/// Narrow, so that the text is still legible when a phone scales it down.
pub const WIDTH: u32 = 500;
const LEGEND_LINE: u32 = 20;
const NOTE_CHARS: usize = 64;
/// What a chart is drawn on.
pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
/// The result of one step of drawing.
pub type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// The symbol beside a name in a legend.
#[derive(Clone, Copy)]
pub enum Mark {
    /// The label stands alone.
    None,
    Box(ShapeStyle),
    Bar,
    Point(usize),
}

impl Mark {
    fn width(self) -> i32 {
        match self {
            Self::Point(_) => 44,
            Self::None | Self::Box(_) | Self::Bar => 13,
        }
    }
}

pub fn font() -> TextStyle<'static> {
    ("sans-serif", 16).into_font().color(&INK)
}

pub fn short(name: &str, most: usize) -> String {
    let name = one_line(name);
    if name.chars().count() > most {
        name.chars().take(most - 1).chain(['…']).collect()
    } else {
        name
    }
}

fn point(area: &Area, (x, y): (i32, i32), series: usize) -> Drawn {
    let style = SERIES[series % SERIES.len()].filled();
    match series % 3 {
        0 => area.draw(&Circle::new((x, y), 5, style)),
        1 => area.draw(&Rectangle::new([(x - 5, y - 5), (x + 5, y + 5)], style)),
        _ => area.draw(&TriangleMarker::new((x, y), 7, style)),
    }
}

/// Draws a chart of this height below its legend.
pub fn canvas(height: u32, legend: &[(Mark, String)], draw: impl FnOnce(&Area) -> Drawn) -> String {
    let mut x = 4;
    let mut line = 0;
    let mut indices = Vec::new();
    for (mark, label) in legend {
        let width = mark.width() + 17 + 7 * label.chars().count() as i32;
        if x > 4 && (x + width > WIDTH as i32 || matches!(mark, Mark::None)) {
            x = 4;
            line += 1;
        }
        indices.push((x, (line * LEGEND_LINE + 10) as i32));
        x += width;
    }
    let top = if legend.is_empty() {
        0
    } else {
        (line + 1) * LEGEND_LINE
    };
    let mut svg = String::new();
    let all = || -> Drawn {
        let root = SVGBackend::with_string(&mut svg, (WIDTH, height + top)).into_drawing_area();
        for ((mark, label), (x, y)) in legend.iter().zip(indices) {
            match *mark {
                Mark::None => {}
                Mark::Box(style) => {
                    root.draw(&Rectangle::new([(x, y - 5), (x + 13, y + 5)], style))?
                }
                Mark::Bar => {
                    root.draw(&Rectangle::new([(x, y - 1), (x + 13, y + 2)], INK.filled()))?
                }
                Mark::Point(series) => {
                    let (dash, gap) = DASHES[series % DASHES.len()];
                    let style = SERIES[series % SERIES.len()].stroke_width(2);
                    root.draw(&DashedPathElement::new(
                        [(x, y), (x + 38, y)],
                        dash,
                        gap,
                        style,
                    ))?;
                    point(&root, (x + 38, y), series)?
                }
            }
            root.draw_text(
                label,
                &font().pos(Pos::new(HPos::Left, VPos::Center)),
                (x + mark.width() + 5, y),
            )?;
        }
        draw(&root.split_vertically(top).1)?;
        root.present()
    };
    all().expect("drawing into a string cannot fail");
    svg
}

/// A predicted line, and measured points with their intervals.
struct Curve {
    name: String,
    line: Vec<(u32, f64)>,
    points: Vec<(u32, f64, Option<[f64; 2]>)>,
    /// What no cap gets below.
    floor: Option<f64>,
}

fn by_cap(
    note: Option<String>,
    curves: &[Curve],
    y_title: &str,
    label: &dyn Fn(&f64) -> String,
) -> Chart {
    let in_words = |curve: &Curve| {
        let points = curve
            .line
            .iter()
            .map(|(cap, y)| format!("{} at cap {cap}", label(&((y * 100.0).round() / 100.0))));
        format!(" {}: {}.", curve.name, Vec::from_iter(points).join(", "))
    };
    let alternative = format!(
        "A chart of the predicted {y_title}.{}",
        String::from_iter(curves.iter().map(in_words))
    );
    let all = || {
        curves.iter().flat_map(|curve| {
            curve
                .line
                .iter()
                .copied()
                .chain(curve.points.iter().map(|p| (p.0, p.1)))
        })
    };
    let (low, high) = all().fold((0.0_f64, 1e-6_f64), |(low, high), (_, y)| {
        (low.min(y), high.max(y))
    });
    let high = high + 0.1 * (high - low);
    let low = low * 1.1;
    let x = |cap: u32| f64::from(cap).log2();
    let last = all().map(|(cap, _)| x(cap)).fold(1.0, f64::max);
    let mut legend: Vec<_> = curves
        .iter()
        .enumerate()
        .map(|(n, curve)| (Mark::Point(n), curve.name.clone()))
        .collect();
    let note = one_line(note.unwrap_or_default());
    let lines = textwrap::wrap(&note, NOTE_CHARS).into_iter();
    legend.extend(
        lines
            .filter(|line| !line.is_empty())
            .map(|line| (Mark::None, line.into())),
    );
    let svg = canvas(250, &legend, |area| {
        let mut chart = ChartBuilder::on(area);
        chart.margin(8).x_label_area_size(44).y_label_area_size(72);
        let mut chart = chart.build_cartesian_2d(-0.15..last + 0.15, low..high)?;
        let cap = |x: &f64| {
            if x.fract() == 0.0 {
                count(x.exp2())
            } else {
                String::new()
            }
        };
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(INK)
            .label_style(font())
            .axis_desc_style(font());
        mesh.x_desc("cap (line: predicted; points: measured)")
            .y_desc(y_title)
            .x_labels(9)
            .y_labels(6);
        mesh.x_label_formatter(&cap)
            .y_label_formatter(label)
            .draw()?;
        let origin = area.get_base_pixel();
        for (series, curve) in curves.iter().enumerate() {
            let style = SERIES[series % SERIES.len()].stroke_width(2);
            let line = curve.line.iter().map(|p| (x(p.0), p.1));
            let (dash, gap) = DASHES[series % DASHES.len()];
            chart.draw_series(DashedLineSeries::new(line, dash, gap, style))?;
            if let Some(floor) = curve.floor {
                let ends = [(-0.15, floor), (last + 0.15, floor)];
                chart.draw_series(DashedLineSeries::new(ends, 1, 3, style.stroke_width(1)))?;
            }
            for (cap, y, interval) in &curve.points {
                let ends = interval
                    .iter()
                    .flatten()
                    .map(|end| (x(*cap), end.clamp(low, high)));
                chart.draw_series(LineSeries::new(ends, style))?;
                let (left, top) = chart.backend_coord(&(x(*cap), *y));
                point(area, (left - origin.0, top - origin.1), series)?;
            }
        }
        Ok(())
    });
    Chart { svg, alternative }
}

fn name(summary: &Summary, arm: &str) -> String {
    short(arm, 24)
        + if summary.simulated {
            " (simulated model)"
        } else {
            ""
        }
}

pub fn wall_by_cap(focus: &Focus, simulation: &Simulation) -> Chart {
    let summary = focus.summary;
    let knee = |arm: &&str| simulation.knees.iter().find(|knee| knee.arm == *arm);
    let curve = |arm: &&str| {
        let measured =
            |cap: &u32| Some((*cap, summary.means(arm, *cap).metric(Metric::WallS)?, None));
        let predictions = simulation
            .predictions
            .iter()
            .filter(|prediction| prediction.arm == *arm);
        let mut line: BTreeMap<_, _> = predictions
            .map(|prediction| (prediction.cap, prediction.wall_s))
            .collect();
        // The advised cap is on the chart, however high it is.
        line.extend(knee(arm).map(|knee| (knee.cap, knee.wall_s)));
        Curve {
            name: name(summary, arm),
            line: line.into_iter().collect(),
            points: summary.caps.iter().filter_map(measured).collect(),
            floor: knee(arm).map(|knee| knee.shortest_wall_s),
        }
    };
    by_cap(
        floors(focus.arms.iter().filter_map(knee)),
        &focus.arms.iter().map(curve).collect::<Vec<_>>(),
        "wall clock, seconds",
        &|y| format!("{}", *y as f32),
    )
}

/// The note is for a chart that stands apart from its report.
pub fn saving_by_cap(focus: &Focus, simulation: &Simulation, note: Option<String>) -> Chart {
    let summary = focus.summary;
    let curve = |arm: &&str| {
        let predicted = simulation
            .savings
            .iter()
            .filter(|saving| saving.arm == *arm);
        let measured = || {
            summary
                .savings
                .iter()
                .filter(|saving| saving.arm == *arm && saving.metric == Metric::WallS)
        };
        let limit = if measured().all(|saving| saving.estimate.comparable) {
            ""
        } else {
            "not comparable: "
        };
        Curve {
            name: format!(
                "{limit}{} against {}",
                short(arm, 16),
                name(summary, &summary.arms[0])
            ),
            line: predicted
                .filter_map(|saving| Some((saving.cap, saving.estimate.saving?)))
                .collect(),
            points: measured()
                .filter_map(|saving| {
                    Some((
                        saving.cap,
                        saving.estimate.saving?,
                        saving.estimate.interval,
                    ))
                })
                .collect(),
            floor: None,
        }
    };
    let curves: Vec<_> = focus.arms[1..].iter().map(curve).collect();
    by_cap(note, &curves, "wall-clock saving", &|y| {
        format!("{:.0}%", y * 100.0 + 0.0)
    })
}

/// A bar for each row, stacked from its input, cache reads, cache writes and output.
pub fn tokens(rows: &[(String, [f64; 4])]) -> Chart {
    let total =
        |(label, buckets): &(String, [f64; 4])| format!("{label}: {}", count(buckets.iter().sum()));
    let alternative = format!(
        "A bar chart of tokens. {}.",
        Vec::from_iter(rows.iter().map(total)).join("; ")
    );
    let styles = [BLUE, PALE, GREY, ORANGE].map(|colour| colour.filled());
    let labels = ["input", "cache read", "cache write", "output"];
    let legend: Vec<_> = styles
        .into_iter()
        .zip(labels)
        .map(|(style, label)| (Mark::Box(style), label.into()))
        .collect();
    let most = rows
        .iter()
        .map(|(_, buckets)| buckets.iter().sum())
        .fold(1.0, f64::max);
    let svg = canvas(rows.len() as u32 * 44 + 8, &legend, |area| {
        for ((label, buckets), y) in rows.iter().zip((35..).step_by(44)) {
            let above = font().pos(Pos::new(HPos::Left, VPos::Center));
            area.draw_text(&short(label, 52), &above, (4, y - 18))?;
            let mut from = 4;
            for (tokens, style) in buckets
                .iter()
                .zip(styles)
                .filter(|(tokens, _)| **tokens > 0.0)
            {
                let to = from + (tokens / most * 380.0).ceil() as i32;
                area.draw(&Rectangle::new([(from, y - 8), (to, y + 8)], style))?;
                from = to + 1;
            }
            let total = count(buckets.iter().sum());
            area.draw_text(
                &total,
                &font().pos(Pos::new(HPos::Left, VPos::Center)),
                (from + 4, y),
            )?;
        }
        Ok(())
    });
    Chart { svg, alternative }
}
