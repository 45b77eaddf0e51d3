//! Ridge regression on sparse rows, by conjugate gradients, for two targets at once.

const PENALTY: f64 = 10.0;
const MOST_STEPS: usize = 100;
/// Of the squared residual, against the first.
const TOLERANCE: f64 = 1e-7;

/// A value for each target.
pub type Two = [f64; 2];

/// A row's columns that are not 0, with their values.
pub type Sparse = [(u32, f32)];

/// A fitted model.
pub struct Ridge {
    pub intercept: Two,
    pub weights: Vec<Two>,
}

fn dot(row: &Sparse, weights: &[Two]) -> Two {
    row.iter().fold([0.0; 2], |sums, (column, value)| {
        let weight = weights[*column as usize];
        [
            sums[0] + weight[0] * f64::from(*value),
            sums[1] + weight[1] * f64::from(*value),
        ]
    })
}

fn add_row(sums: &mut [Two], row: &Sparse, factor: Two) {
    for (column, value) in row {
        let sum = &mut sums[*column as usize];
        *sum = [
            sum[0] + factor[0] * f64::from(*value),
            sum[1] + factor[1] * f64::from(*value),
        ];
    }
}

fn inner(one: &[Two], other: &[Two]) -> Two {
    one.iter().zip(other).fold([0.0; 2], |sums, (one, other)| {
        [sums[0] + one[0] * other[0], sums[1] + one[1] * other[1]]
    })
}

/// Sets each of `into` to `factor` times itself, and `other_factor` times that of `other`.
fn mix(into: &mut [Two], factor: Two, other: &[Two], other_factor: Two) {
    for (value, other) in into.iter_mut().zip(other) {
        *value = [
            factor[0] * value[0] + other_factor[0] * other[0],
            factor[1] * value[1] + other_factor[1] * other[1],
        ];
    }
}

fn ratio(one: Two, other: Two) -> Two {
    [0, 1].map(|target| {
        if other[target] > 0.0 {
            one[target] / other[target]
        } else {
            0.0
        }
    })
}

impl Ridge {
    pub fn fit(rows: &[(&Sparse, Two)], columns: usize) -> Self {
        let intercept = [0, 1].map(|target| {
            rows.iter().map(|(_, targets)| targets[target]).sum::<f64>() / rows.len().max(1) as f64
        });
        let mut weights = vec![[0.0; 2]; columns];
        let mut residual = weights.clone();
        for (row, targets) in rows {
            add_row(
                &mut residual,
                row,
                [targets[0] - intercept[0], targets[1] - intercept[1]],
            );
        }
        let (mut direction, mut product) = (residual.clone(), residual.clone());
        let first = inner(&residual, &residual);
        let mut left = first;
        for _ in 0..MOST_STEPS {
            if ratio(left, first).iter().all(|share| *share < TOLERANCE) {
                break;
            }
            mix(&mut product, [0.0; 2], &direction, [PENALTY; 2]);
            for (row, _) in rows {
                add_row(&mut product, row, dot(row, &direction));
            }
            let step = ratio(left, inner(&direction, &product));
            mix(&mut weights, [1.0; 2], &direction, step);
            mix(&mut residual, [1.0; 2], &product, step.map(|step| -step));
            let before = std::mem::replace(&mut left, inner(&residual, &residual));
            mix(&mut direction, ratio(left, before), &residual, [1.0; 2]);
        }
        Self { intercept, weights }
    }

    pub fn predict(&self, row: &Sparse) -> Two {
        let sums = dot(row, &self.weights);
        [self.intercept[0] + sums[0], self.intercept[1] + sums[1]]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_is_shrunk_by_the_penalty() {
        let (up, down) = ([(0, 1.0)], [(0, -1.0)]);
        let rows: Vec<(&Sparse, Two)> = (0..5)
            .flat_map(|_| [(&up[..], [3.0, 7.0]), (&down[..], [1.0, 7.0])])
            .collect();
        // Ten rows against a penalty of ten halve the slope of 1.
        assert_eq!(Ridge::fit(&rows, 1).predict(&up), [2.5, 7.0]);
    }
}
