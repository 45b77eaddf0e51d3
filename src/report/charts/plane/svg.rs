//! The chart as SVG. Shape, fill and labels tell the arms apart, and never colour alone.

use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::labels::{LINE, Layout, Pixel};
use super::{Dot, Plane};
use crate::report::charts::curves::{
    Area, BLUE, Drawn, GREY, GRID, INK, ORANGE, WIDTH, canvas, font,
};
use crate::report::formats::document::{Chart, one_line};

const LEFT: i32 = 52;
const RIGHT: i32 = WIDTH as i32 - 34;
const TOP: i32 = 40;
const BOTTOM: i32 = 260;
const HEIGHT: u32 = 312;
/// With more lettered arms than this, their names would crowd the chart.
const MOST_NAMED: usize = 5;
/// A longer name gives way to its letter, since a part of it would say little.
const LONGEST_NAME: usize = 28;

const CURVES: [RGBColor; 3] = [GREY, BLUE, INK];

fn write(area: &Area, text: &str, side: HPos, at: Pixel) -> Drawn {
    area.draw_text(text, &font().pos(Pos::new(side, VPos::Center)), at)
}

fn line(area: &Area, from: Pixel, to: Pixel, style: impl Into<ShapeStyle>) -> Drawn {
    area.draw(&PathElement::new([from, to], style))
}

impl Plane {
    fn x(&self, cost: f64) -> i32 {
        LEFT + self.cost.place(cost, RIGHT - LEFT)
    }

    fn y(&self, score: f64) -> i32 {
        BOTTOM - self.score.place(score, BOTTOM - TOP)
    }

    fn pixel(&self, dot: &Dot) -> Pixel {
        (self.x(dot.cost), self.y(dot.score))
    }

    fn draw_axes(&self, area: &Area) -> Drawn {
        for (score, label) in &self.score.ticks {
            let y = self.y(*score);
            line(area, (LEFT, y), (RIGHT, y), GRID)?;
            write(area, label, HPos::Right, (LEFT - 8, y))?;
        }
        for (cost, label) in &self.cost.ticks {
            let x = self.x(*cost);
            line(area, (x, TOP), (x, BOTTOM), GRID)?;
            write(area, label, HPos::Center, (x, BOTTOM + 16))?;
        }
        write(area, &self.score.title, HPos::Right, (LEFT - 8, TOP - 26))?;
        write(
            area,
            &self.cost.title,
            HPos::Center,
            ((LEFT + RIGHT) / 2, BOTTOM + 38),
        )
    }

    fn draw_lines(&self, area: &Area) -> Drawn {
        if let Some(y) = self.floor.map(|floor| self.y(floor)) {
            let ends = [(LEFT, y), (RIGHT, y)];
            area.draw(&DashedPathElement::new(ends, 7, 5, ORANGE.stroke_width(2)))?;
        }
        for (curve, colour) in self.curves.iter().zip(CURVES) {
            let pixels = curve
                .points
                .iter()
                .map(|(cost, score)| (self.x(*cost), self.y(*score)));
            match colour {
                BLUE => area.draw(&PathElement::new(
                    Vec::from_iter(pixels),
                    colour.stroke_width(2),
                ))?,
                _ => area.draw(&DashedPathElement::new(
                    pixels,
                    2,
                    3,
                    colour.stroke_width(2),
                ))?,
            }
        }
        let frontier = self.frontier().into_iter().map(|dot| self.pixel(dot));
        area.draw(&PathElement::new(Vec::from_iter(frontier), GREY))
    }

    fn draw_dot(&self, area: &Area, dot: &Dot) -> Drawn {
        let (x, y) = self.pixel(dot);
        let colour = match dot.key {
            _ if dot.is_baseline => INK,
            Some(_) => BLUE,
            None => GREY,
        };
        if let Some(ends) = dot.cost_bar {
            let [from, to] = ends.map(|cost| self.x(cost));
            line(area, (from, y), (to, y), colour)?;
            for end in [from, to] {
                line(area, (end, y - 3), (end, y + 3), colour)?;
            }
        }
        if let Some(ends) = dot.score_bar {
            let [from, to] = ends.map(|score| self.y(score));
            line(area, (x, from), (x, to), colour)?;
            for end in [from, to] {
                line(area, (x - 3, end), (x + 3, end), colour)?;
            }
        }
        let (radius, stroke) = if dot.key.is_some() { (5, 2) } else { (3, 1) };
        let style = if dot.is_on_frontier {
            colour.filled()
        } else {
            colour.stroke_width(stroke)
        };
        if dot.is_baseline {
            area.draw(&Rectangle::new([(x - 5, y - 5), (x + 5, y + 5)], style))
        } else {
            area.draw(&Circle::new((x, y), radius, style))
        }
    }

    /// Of the bars' ends, and along the frontier.
    fn points_of_lines(&self) -> Vec<Pixel> {
        let mut pixels = Vec::new();
        for dot in &self.dots {
            let (x, y) = self.pixel(dot);
            pixels.extend(dot.cost_bar.iter().flatten().map(|cost| (self.x(*cost), y)));
            pixels.extend(
                dot.score_bar
                    .iter()
                    .flatten()
                    .map(|score| (x, self.y(*score))),
            );
        }
        for pair in self.frontier().windows(2) {
            let (left, low) = self.pixel(pair[0]);
            let (right, high) = self.pixel(pair[1]);
            let along = (left..right).step_by(LINE as usize);
            pixels.extend(along.map(|x| (x, low + (high - low) * (x - left) / (right - left))));
        }
        pixels
    }

    fn draw_labels(&self, area: &Area) -> Drawn {
        let keyed = self.dots.iter().filter_map(|dot| Some((dot, dot.key?)));
        let is_named = keyed.clone().count() <= MOST_NAMED;
        let mut layout = Layout {
            corners: [(LEFT, TOP - LINE), (WIDTH as i32, BOTTOM - 6)],
            dots: self.dots.iter().map(|dot| self.pixel(dot)).collect(),
            lines: self.points_of_lines(),
            labels: Vec::new(),
        };
        for (dot, key) in keyed.clone() {
            let has_name = is_named && dot.name.chars().count() <= LONGEST_NAME;
            let named = has_name.then(|| format!("{key} {}", one_line(&dot.name)));
            layout.add(
                self.pixel(dot),
                &Vec::from_iter(named.into_iter().chain([key.to_string()])),
            );
        }
        for ((dot, _), label) in keyed.zip(&layout.labels) {
            if label.is_far {
                line(
                    area,
                    self.pixel(dot),
                    label.edge_toward(self.pixel(dot)),
                    GREY,
                )?;
            }
            write(area, &label.text, HPos::Center, label.centre)?;
        }
        Ok(())
    }

    pub fn chart(&self) -> Chart {
        Chart {
            svg: self.svg(),
            alternative: self.alternative.clone(),
        }
    }

    fn svg(&self) -> String {
        let entry = |(curve, colour): (&super::Curve, RGBColor)| {
            (
                crate::report::charts::curves::Mark::Box(colour.filled()),
                curve.name.to_owned(),
            )
        };
        let legend: Vec<_> = self.curves.iter().zip(CURVES).map(entry).collect();
        canvas(HEIGHT, &legend, |area| {
            self.draw_axes(area)?;
            self.draw_lines(area)?;
            let mut dots: Vec<_> = self.dots.iter().collect();
            // What matters more is drawn later, and so on top.
            dots.sort_by_key(|dot| (dot.key.is_some(), dot.is_on_frontier));
            for dot in dots {
                self.draw_dot(area, dot)?;
            }
            self.draw_labels(area)
        })
    }

    pub fn svg_caption(&self) -> String {
        Self::caption(&[
            (true, "The square is the baseline."),
            (
                !self.frontier().is_empty(),
                "Filled marks are on the frontier.",
            ),
            (
                self.has_bars(),
                "Bars are 95% intervals against the baseline.",
            ),
            (
                self.floor.is_some(),
                "An arm is as good if its whole bar is above the dashed line.",
            ),
        ])
    }
}
