//! A matrix of weights at 4 bits.

use rayon::prelude::*;

use super::kernel::{self, BAND, Kernel, RUN, Run, TILE_BYTES, Tile, ZERO};

/// The levels at which a run's largest weight is tried. A small model has little accuracy to spare, and the best of
/// these loses clearly less than the obvious -8.
const TRIALS: [f32; 9] = [-7.0, -7.3, -7.6, -7.8, -8.0, -8.2, -8.4, -8.7, -9.0];

pub struct Matrix {
    columns: usize,
    /// Band after band.
    tiles: Vec<u8>,
    kernel: Kernel,
}

impl Matrix {
    /// The size of what [`quantise`] makes.
    pub fn bytes(rows: usize, columns: usize) -> usize {
        rows / BAND * (columns / RUN) * TILE_BYTES
    }

    pub fn new(tiles: Vec<u8>, columns: usize) -> Self {
        Self { columns, tiles, kernel: kernel::kernels().next().expect("the portable kernel runs anywhere") }
    }

    pub fn rows(&self) -> usize {
        self.tiles.len() / Self::bytes(BAND, self.columns) * BAND
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        let runs = self.columns / RUN;
        self.tiles()[row / BAND * runs..][..runs].iter().flat_map(move |tile| {
            let scale = kernel::scales(tile)[row % BAND];
            (0..RUN).map(move |column| {
                let (byte, shift) = kernel::place(row % BAND, column);
                (i32::from(tile[byte] >> shift & 15) - ZERO) as f32 * scale
            })
        })
    }

    /// `inputs` has a vector for each token, and so has the result.
    pub fn apply(&self, inputs: &[f32]) -> Vec<f32> {
        let (runs, tokens) = (self.columns / RUN, inputs.len() / self.columns);
        let values = inputs.as_chunks().0;
        let inputs: Vec<_> = (0..runs * tokens).map(|at| Run::new(&values[at % tokens * runs + at / tokens])).collect();
        let mut sums = vec![[0.0; BAND]; self.rows() / BAND * tokens];
        let bands = self.tiles().par_chunks(runs).zip(sums.par_chunks_mut(tokens));
        bands.with_min_len(4).for_each(|(band, sums)| (self.kernel)(band, &inputs, sums));
        let mut outputs = Vec::with_capacity(self.rows() * tokens);
        for token in 0..tokens {
            sums[token..].iter().step_by(tokens).for_each(|band| outputs.extend_from_slice(band));
        }
        outputs
    }

    fn tiles(&self) -> &[Tile] {
        self.tiles.as_chunks().0
    }
}

/// The tiles of whole bands of weights, which come row after row.
pub fn quantise(weights: &[f32], columns: usize) -> Vec<u8> {
    let runs = columns / RUN;
    let mut tiles = vec![[0; TILE_BYTES]; weights.len() / BAND / RUN];
    for (at, run) in weights.as_chunks().0.iter().enumerate() {
        let row = at / runs;
        let tile = &mut tiles[row / BAND * runs + at % runs];
        let scale = best_scale(run);
        kernel::set_scale(tile, row % BAND, scale);
        for (column, level) in levels(run, kernel::widen(scale)).into_iter().enumerate() {
            let (byte, shift) = kernel::place(row % BAND, column);
            tile[byte] |= ((level + ZERO) as u8) << shift;
        }
    }
    tiles.into_flattened()
}

fn levels(run: &[f32; RUN], scale: f32) -> [i32; RUN] {
    let inverse = if scale.is_normal() { scale.recip() } else { 0.0 };
    run.map(|weight| kernel::nearest((weight * inverse).clamp(-8.0, 7.0)))
}

/// The bfloat16 scale with the least squared error.
fn best_scale(run: &[f32; RUN]) -> [u8; 2] {
    let largest = run.iter().fold(0.0_f32, |most, weight| if weight.abs() > most.abs() { *weight } else { most });
    let fit = |level: f32| {
        let levels = levels(run, largest / level).map(|level| level as f32);
        let (agreement, size) = (dot(&levels, run), dot(&levels, &levels).max(1.0));
        (agreement * agreement / size, agreement / size)
    };
    let (_, scale) = TRIALS.map(fit).into_iter().fold((0.0, 0.0), |best, fit| if fit.0 > best.0 { fit } else { best });
    ((scale.to_bits().wrapping_add(0x8000) >> 16) as u16).to_le_bytes()
}

/// In lanes, so that it vectorises. The length is a multiple of 16.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut lanes = [0.0; 16];
    for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
        lanes = std::array::from_fn(|lane| lanes[lane] + a[lane] * b[lane]);
    }
    let quarter: [f32; 4] = std::array::from_fn(|at| (lanes[at] + lanes[at + 4]) + (lanes[at + 8] + lanes[at + 12]));
    (quarter[0] + quarter[2]) + (quarter[1] + quarter[3])
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: usize = 48;
    const COLUMNS: usize = 96;

    fn random(count: usize) -> Vec<f32> {
        let mut random = fastrand::Rng::with_seed(count as u64);
        (0..count).map(|_| random.f32() + random.f32() - 1.0).collect()
    }

    fn relative_error(actual: &[f32], exact: &[f32]) -> f32 {
        assert_eq!(actual.len(), exact.len());
        let errors: Vec<_> = actual.iter().zip(exact).map(|(a, b)| a - b).collect();
        (dot(&errors, &errors) / dot(exact, exact)).sqrt()
    }

    #[test]
    fn four_bits_keep_the_weights_within_a_tenth() {
        let mut weights = random(ROWS * COLUMNS);
        weights[..COLUMNS].fill(0.0);
        let matrix = Matrix::new(quantise(&weights, COLUMNS), COLUMNS);
        let kept: Vec<_> = (0..ROWS).flat_map(|row| matrix.row(row)).collect();
        assert!(relative_error(&kept, &weights) < 0.1);
    }

    #[test]
    fn every_kernel_gives_the_plain_product() {
        let tiles = quantise(&random(ROWS * COLUMNS), COLUMNS);
        let extreme = [0xff; TILE_BYTES - 2 * BAND].into_iter().chain([0x3f; 2 * BAND]).cycle().take(tiles.len());
        for (tiles, inputs) in
            [(tiles.clone(), random(COLUMNS)), (tiles, random(5 * COLUMNS)), (extreme.collect(), vec![-1.0; COLUMNS])]
        {
            for kernel in kernel::kernels() {
                let matrix = Matrix { kernel, ..Matrix::new(tiles.clone(), COLUMNS) };
                let rows: Vec<Vec<f32>> = (0..ROWS).map(|row| matrix.row(row).collect()).collect();
                let exact: Vec<_> =
                    inputs.chunks(COLUMNS).flat_map(|input| rows.iter().map(|row| dot(row, input))).collect();
                assert!(relative_error(&matrix.apply(&inputs), &exact) < 0.01);
            }
        }
    }
}
