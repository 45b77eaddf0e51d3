//! The chart in characters, for a terminal or a comment.

use super::{Dot, Plane};

const COLUMNS: i32 = 60;
/// Of the plot, at most. Each step between two ticks gets the same number.
const ROWS: i32 = 12;
const ROWS_IF_FLAT: i32 = 2;
/// For the score's labels.
const MARGIN: usize = 7;

/// The first row is the lowest.
struct Grid(Vec<Vec<char>>);

impl Grid {
    fn set(&mut self, (column, row): (i32, i32), mark: char) {
        self.0[row as usize][column as usize] = mark;
    }

    /// A letter that would hide another goes in the nearest free cell of its row.
    fn set_key(&mut self, (column, row): (i32, i32), key: char) {
        let cells = &self.0[row as usize];
        let free = (0..=COLUMNS).filter(|place| !cells[*place as usize].is_ascii_uppercase());
        let nearest = free.min_by_key(|place| ((place - column).abs(), -place));
        self.set((nearest.unwrap_or(column), row), key);
    }
}

impl Plane {
    fn rows(&self) -> i32 {
        let first = self.dots[0].score;
        let is_flat = self.floor.is_none() && self.dots.iter().all(|dot| dot.score == first);
        let steps = self.score.ticks.len() as i32 - 1;
        let most = if is_flat { ROWS_IF_FLAT } else { ROWS };
        (most / steps).max(1) * steps
    }

    /// What matters more is drawn later, and so on top.
    fn grid(&self) -> Grid {
        let rows = self.rows();
        let column = |cost| self.cost.place(cost, COLUMNS);
        let row = |score| self.score.place(score, rows);
        let cell = |dot: &Dot| (column(dot.cost), row(dot.score));
        let mut grid = Grid(vec![vec![' '; COLUMNS as usize + 1]; rows as usize + 1]);
        if let Some(floor) = self.floor {
            (0..=COLUMNS)
                .step_by(2)
                .for_each(|x| grid.set((x, row(floor)), '-'));
        }
        for pair in self.frontier().windows(2) {
            let (from, low) = cell(pair[0]);
            let (to, high) = cell(pair[1]);
            for x in (from + 1..to).step_by(2) {
                let rise = f64::from((high - low) * (x - from)) / f64::from(to - from);
                grid.set((x, low + rise.round() as i32), '.');
            }
        }
        for dot in self.dots.iter().rev().filter(|dot| dot.key.is_none()) {
            grid.set(cell(dot), if dot.is_on_frontier { '*' } else { 'o' });
        }
        for dot in &self.dots {
            let (x, y) = cell(dot);
            if let Some([low, high]) = dot.cost_bar {
                (column(low)..=column(high)).for_each(|x| grid.set((x, y), '='));
            }
            if let Some([low, high]) = dot.score_bar {
                (row(low)..=row(high)).for_each(|y| grid.set((x, y), '|'));
            }
        }
        for dot in &self.dots {
            if let Some(key) = dot.key {
                grid.set_key(cell(dot), key);
            }
        }
        grid
    }

    pub fn text(&self) -> String {
        let rows = self.rows();
        let mut lines = vec![format!("{:>MARGIN$}", self.score.title)];
        for (row, cells) in self.grid().0.iter().enumerate().rev() {
            let mut ticks = self.score.ticks.iter();
            let tick = ticks.find(|(value, _)| self.score.place(*value, rows) == row as i32);
            let (label, edge) = tick.map_or(("", '│'), |(_, label)| (label, '┤'));
            lines.push(format!(
                "{label:>MARGIN$} {edge}{}",
                String::from_iter(cells)
            ));
        }
        let mut rule = vec!['─'; COLUMNS as usize + 1];
        let mut labels = String::new();
        for (value, label) in &self.cost.ticks {
            let column = self.cost.place(*value, COLUMNS) as usize;
            rule[column] = '┬';
            let start = (MARGIN + 2 + column).saturating_sub(label.len() / 2);
            if start > labels.len() {
                labels = format!("{labels:start$}{label}");
            }
        }
        lines.push(format!("{:MARGIN$} └{}", "", String::from_iter(rule)));
        lines.push(labels);
        lines.push(format!(
            "{:MARGIN$}  {:^2$}",
            "", self.cost.title, COLUMNS as usize
        ));
        let lines: Vec<_> = lines.iter().map(|line| line.trim_end()).collect();
        lines.join("\n")
    }

    pub fn text_caption(&self) -> String {
        Self::caption(&[
            (true, "Letters stand for the arms in the table."),
            (
                self.dots.iter().any(|dot| dot.key.is_none()),
                "The others are a * on the frontier, and an o off it.",
            ),
            (
                self.has_bars(),
                "Bars (| and =) are 95% intervals against the baseline.",
            ),
            (self.frontier().len() > 1, "Dots join the frontier."),
            (
                self.floor.is_some(),
                "Dashes mark the lowest score that counts as good enough.",
            ),
        ])
    }
}
