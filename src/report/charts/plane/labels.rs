//! Where the labels of the chart's dots go.

/// Of a label's text, in pixels.
const LETTER: i32 = 8;
pub const LINE: i32 = 15;
/// Of the room around a dot.
const DOT: i32 = 12;
/// A label may stand so many steps away from its dot.
const MOST_STEPS: i32 = 5;

pub type Pixel = (i32, i32);

/// A label with its place.
pub struct Label {
    pub text: String,
    pub centre: Pixel,
    /// It stands so far off that a line must lead to it.
    pub is_far: bool,
}

impl Label {
    fn width(&self) -> i32 {
        LETTER * self.text.chars().count() as i32
    }

    fn covers(&self, (x, y): Pixel, width: i32) -> bool {
        (self.centre.0 - x).abs() * 2 < self.width() + width && (self.centre.1 - y).abs() < LINE
    }

    /// The point of its edge that faces this one.
    pub fn edge_toward(&self, (x, y): Pixel) -> Pixel {
        let (across, down) = (self.width() / 2, LINE / 2);
        let (left, top) = (self.centre.0 - across, self.centre.1 - down);
        (
            x.clamp(left, left + 2 * across),
            y.clamp(top, top + 2 * down),
        )
    }
}

/// What is on the chart already.
pub struct Layout {
    /// The top left and the bottom right of where labels may stand.
    pub corners: [Pixel; 2],
    pub dots: Vec<Pixel>,
    /// Points along the lines, which a label covers only if it must.
    pub lines: Vec<Pixel>,
    pub labels: Vec<Label>,
}

impl Layout {
    /// Places the first of `texts` for which there is room near the dot.
    pub fn add(&mut self, dot: Pixel, texts: &[String]) {
        let places = (1..=MOST_STEPS)
            .flat_map(|steps| texts.iter().flat_map(move |text| around(dot, text, steps)));
        let best = places.min_by_key(|label| self.faults(label, dot, &texts[0]));
        self.labels.extend(best);
    }

    /// The worst come first.
    fn faults(&self, label: &Label, dot: Pixel, wanted: &str) -> impl Ord + use<> {
        let [(left, top), (right, bottom)] = self.corners;
        let (x, y) = label.centre;
        let reach = label.width() / 2;
        let is_outside = x - reach < left || x + reach > right || y < top || y > bottom;
        let dots = self.dots.iter().filter(|other| label.covers(**other, DOT));
        let labels = self
            .labels
            .iter()
            .filter(|other| label.covers(other.centre, other.width()));
        let distance = |from: Pixel| {
            let (x, y) = label.edge_toward(from);
            (x - from.0).abs() + (y - from.1).abs()
        };
        let misleads = !label.is_far
            && self
                .dots
                .iter()
                .any(|other| distance(*other) < distance(dot));
        let lines = self.lines.iter().filter(|point| label.covers(**point, DOT));
        (
            is_outside,
            dots.count() + labels.count(),
            misleads,
            label.text != wanted,
            label.is_far,
            lines.count(),
            distance(dot),
        )
    }
}

fn around(dot: Pixel, text: &str, steps: i32) -> [Label; 8] {
    let aside = LETTER * text.chars().count() as i32 / 2 + 7 + (steps - 1) * LINE;
    let rise = steps * LINE;
    let offsets = [
        (aside, -rise),
        (-aside, -rise),
        (aside, rise),
        (-aside, rise),
        (aside + 3, 0),
        (-aside - 3, 0),
        (0, -rise - 7),
        (0, rise + 7),
    ];
    offsets.map(|(right, down)| Label {
        text: text.into(),
        centre: (dot.0 + right, dot.1 + down),
        is_far: steps > 1,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_label_covers_a_dot_of_a_cluster() {
        let dots: Vec<_> = (0..40)
            .map(|place| (200 + place % 8 * 9, 120 + place / 8 * 9))
            .collect();
        let mut layout = Layout {
            corners: [(50, 20), (500, 250)],
            dots: dots.clone(),
            lines: Vec::new(),
            labels: Vec::new(),
        };
        for dot in dots.iter().step_by(9) {
            layout.add(*dot, &["A cascade[threshold=0.5]".into(), "A".into()]);
        }
        assert_eq!(layout.labels.len(), 5);
        for label in &layout.labels {
            assert!(!dots.iter().any(|dot| label.covers(*dot, DOT)));
        }
    }
}
