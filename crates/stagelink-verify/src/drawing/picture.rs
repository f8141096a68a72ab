//! Draws a result that differs as three PNG files.

use super::output::Output;
use crate::Pictures;
use crate::plan::SIZE;

const ZOOM: usize = 4;
const MAX_ROWS: usize = 1024;
const NOT_FINITE: [u8; 3] = [255, 0, 255];
const WRONG: [u8; 3] = [255, 0, 0];

/// Layers lie one below the other, and memory is shown in rows as wide as a picture.
pub fn pictures(output: &Output, old: &[u8], new: &[u8], wrong: &[bool]) -> Pictures {
    let channels = output.channels();
    // Of a long buffer, show the part that starts with the first row that is wrong.
    let (row, shown) = (SIZE as usize * channels, MAX_ROWS * SIZE as usize * channels);
    let first_wrong = wrong.iter().position(|&wrong| wrong).unwrap_or(0);
    let start = if wrong.len() > shown { first_wrong / row * row } else { 0 };
    let range = start..wrong.len().min(start + shown);
    let [before, after]: [Vec<f64>; 2] =
        [old, new].map(|bytes| range.clone().map(|index| output.value(index, old, bytes)).collect());

    // Both get one scale, from the bulk of the old values, since a shader's results may have any range.
    let mut sorted: Vec<f64> = before.iter().copied().filter(|value| value.is_finite()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let percentile = |share: usize| sorted.get(sorted.len() * share / 100).copied().unwrap_or(0.0);
    let (low, high) = (percentile(2).min(0.0), percentile(98).max(1.0));
    let colour = |pixel: &[f64]| {
        let rgb = [0, 1, 2].map(|channel| pixel[channel.min(pixel.len() - 1)]);
        match rgb.iter().all(|value| value.is_finite()) {
            true => rgb.map(|value| ((value - low) / (high - low) * 255.0) as u8),
            false => NOT_FINITE,
        }
    };
    let marked =
        |(pixel, wrong): (&[f64], &[bool])| if wrong.contains(&true) { WRONG } else { [colour(pixel)[1] / 3; 3] };
    Pictures {
        before: encode(before.chunks(channels).map(colour).collect()),
        after: encode(after.chunks(channels).map(colour).collect()),
        difference: encode(before.chunks(channels).zip(wrong[range].chunks(channels)).map(marked).collect()),
    }
}

fn encode(mut pixels: Vec<[u8; 3]>) -> Vec<u8> {
    let width = SIZE as usize;
    pixels.resize(pixels.len().next_multiple_of(width), [0; 3]);
    let zoomed = |row: &[[u8; 3]]| row.iter().flat_map(|pixel| pixel.repeat(ZOOM)).collect::<Vec<u8>>().repeat(ZOOM);
    let data: Vec<u8> = pixels.chunks(width).flat_map(zoomed).collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, (width * ZOOM) as u32, (pixels.len() / width * ZOOM) as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().and_then(|mut writer| writer.write_image_data(&data)).expect("the data fits the header");
    file
}
