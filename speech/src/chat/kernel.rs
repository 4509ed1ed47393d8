//! The chat model's inner loop: 4-bit weights times 8-bit inputs, for one band of rows.
//!
//! It is our own because the runtime's 4-bit kernel widens the weights to floats for every prompt, and reading the
//! user's words is on the path to the first sound.

/// Rows that are multiplied together.
pub const BAND: usize = 16;
/// Columns that share a scale.
pub const RUN: usize = 32;
/// What a weight of zero is stored as.
pub const ZERO: i32 = 8;
const NIBBLE_BYTES: usize = BAND * RUN / 2;
pub const TILE_BYTES: usize = NIBBLE_BYTES + 2 * BAND;

/// One run of one band: four strips of nibbles, then each row's scale as a bfloat16. A strip has four bytes for each
/// row; their low nibbles are four neighbouring columns, and their high nibbles the next four.
pub type Tile = [u8; TILE_BYTES];
pub type Sums = [f32; BAND];

/// One run of one token's input.
#[derive(Clone, Copy)]
pub struct Run {
    quads: [[i8; 4]; RUN / 4],
    scale: f32,
    /// Takes [`ZERO`] out of the products again.
    correction: i32,
}

impl Run {
    pub fn new(values: &[f32; RUN]) -> Self {
        let scale = values.iter().fold(0.0, |most, value| value.abs().max(most)) / 127.0;
        let inverse = if scale > 0.0 { scale.recip() } else { 0.0 };
        let levels = values.map(|value| nearest(value * inverse) as i8);
        let correction = -ZERO * levels.iter().copied().map(i32::from).sum::<i32>();
        Self { quads: bytemuck::cast(levels), scale, correction }
    }
}

/// Rounds a small number. Unlike `f32::round`, this vectorises on every processor.
pub fn nearest(value: f32) -> i32 {
    const SHIFT: f32 = 12_582_912.0;
    (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i32
}

pub fn widen(bfloat16: [u8; 2]) -> f32 {
    f32::from_bits(u32::from(u16::from_le_bytes(bfloat16)) << 16)
}

/// Where a weight is in its tile: the byte, and the shift within it.
pub fn place(row: usize, column: usize) -> (usize, usize) {
    (column / 8 * 4 * BAND + row * 4 + column % 4, column & 4)
}

pub fn scales(tile: &Tile) -> Sums {
    std::array::from_fn(|row| widen([tile[NIBBLE_BYTES + 2 * row], tile[NIBBLE_BYTES + 2 * row + 1]]))
}

pub fn set_scale(tile: &mut Tile, row: usize, bfloat16: [u8; 2]) {
    tile[NIBBLE_BYTES + 2 * row..][..2].copy_from_slice(&bfloat16);
}

/// Adds the band's products to `sums`, which has an entry for each token. `inputs` has every token's first run, then
/// every token's second, and so on.
pub type Kernel = fn(band: &[Tile], inputs: &[Run], sums: &mut [Sums]);

/// Those that this processor can run, fastest first.
#[cfg_attr(target_arch = "x86_64", allow(unsafe_code, reason = "only so can code for a detected feature be called"))]
pub fn kernels() -> impl Iterator<Item = Kernel> {
    #[cfg(target_arch = "x86_64")]
    let special: [(bool, Kernel); 2] = [
        // SAFETY, for both: the closure is handed out only if the processor has the features that it needs.
        (is_x86_feature_detected!("avx512vnni"), |band, inputs, sums| unsafe { x86::vnni(band, inputs, sums) }),
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"), |band, inputs, sums| unsafe {
            x86::avx2(band, inputs, sums)
        }),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let special: [(bool, Kernel); 0] = [];
    special.into_iter().filter_map(|(is_supported, kernel)| is_supported.then_some(kernel)).chain([portable as Kernel])
}

/// Written as plain dot products of bytes, which the compiler turns into the processor's own.
fn portable(band: &[Tile], inputs: &[Run], sums: &mut [Sums]) {
    for (tile, runs) in band.iter().zip(inputs.chunks_exact(sums.len())) {
        let weight = |row, column| {
            let (byte, shift) = place(row, column);
            (tile[byte] >> shift & 15) as i8
        };
        let rows: [[i8; RUN]; BAND] = std::array::from_fn(|row| std::array::from_fn(|column| weight(row, column)));
        let scales = scales(tile);
        for (run, sums) in runs.iter().zip(&mut *sums) {
            for ((row, scale), sum) in rows.iter().zip(scales).zip(sums) {
                let products = row.iter().zip(run.quads.as_flattened()).map(|(a, b)| i32::from(*a) * i32::from(*b));
                *sum += (products.sum::<i32>() + run.correction) as f32 * (scale * run.scale);
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};

    use super::{NIBBLE_BYTES, Run, Sums, Tile};

    #[target_feature(enable = "avx512vnni")]
    pub fn vnni(band: &[Tile], inputs: &[Run], sums: &mut [Sums]) {
        let nibble = _mm512_set1_epi8(15);
        for (tile, runs) in band.iter().zip(inputs.chunks_exact(sums.len())) {
            let strips: [__m512i; 4] = pod_read_unaligned(&tile[..NIBBLE_BYTES]);
            let scales = _mm512_cvtepu16_epi32(pod_read_unaligned(&tile[NIBBLE_BYTES..]));
            let scales = _mm512_castsi512_ps(_mm512_slli_epi32::<16>(scales));
            for (run, sums) in runs.iter().zip(&mut *sums) {
                let (mut low, mut high) = (_mm512_set1_epi32(run.correction), _mm512_setzero_si512());
                for (strip, [first, second]) in strips.iter().zip(run.quads.as_chunks().0) {
                    let upper = _mm512_and_si512(_mm512_srli_epi32::<4>(*strip), nibble);
                    low = _mm512_dpbusd_epi32(low, _mm512_and_si512(*strip, nibble), _mm512_set1_epi32(cast(*first)));
                    high = _mm512_dpbusd_epi32(high, upper, _mm512_set1_epi32(cast(*second)));
                }
                let products = _mm512_cvtepi32_ps(_mm512_add_epi32(low, high));
                *sums = cast(_mm512_fmadd_ps(products, _mm512_mul_ps(scales, _mm512_set1_ps(run.scale)), cast(*sums)));
            }
        }
    }

    #[target_feature(enable = "avx2,fma")]
    pub fn avx2(band: &[Tile], inputs: &[Run], sums: &mut [Sums]) {
        let nibble = _mm256_set1_epi8(15);
        for (tile, runs) in band.iter().zip(inputs.chunks_exact(sums.len())) {
            let strips: [[__m256i; 2]; 4] = pod_read_unaligned(&tile[..NIBBLE_BYTES]);
            let scales: [__m128i; 2] = pod_read_unaligned(&tile[NIBBLE_BYTES..]);
            for half in 0..2 {
                let scales = _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(scales[half])));
                for (run, sums) in runs.iter().zip(&mut *sums) {
                    // Sixteen products of at most 15 × 127 fit in 16 bits.
                    let mut pairs = _mm256_setzero_si256();
                    for (strip, [first, second]) in strips.iter().zip(run.quads.as_chunks().0) {
                        for (weights, quad) in [(strip[half], first), (_mm256_srli_epi32::<4>(strip[half]), second)] {
                            let weights = _mm256_and_si256(weights, nibble);
                            pairs =
                                _mm256_add_epi16(pairs, _mm256_maddubs_epi16(weights, _mm256_set1_epi32(cast(*quad))));
                        }
                    }
                    let products = _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
                    let products = _mm256_cvtepi32_ps(_mm256_add_epi32(products, _mm256_set1_epi32(run.correction)));
                    let sums = &mut sums.as_chunks_mut::<8>().0[half];
                    let scales = _mm256_mul_ps(scales, _mm256_set1_ps(run.scale));
                    *sums = cast(_mm256_fmadd_ps(products, scales, cast(*sums)));
                }
            }
        }
    }
}
