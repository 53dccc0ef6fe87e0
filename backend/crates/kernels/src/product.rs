//! Products of integer matrices, tile by tile.
//!
//! The left matrix has rows of `depth` words, and a multiple of [`ROW_MULTIPLE`] of them. The right one is a
//! sequence of panels. The sums have a row for each row on the left.

use std::array;

use crate::simd::{PANEL, Simd, Step};

pub const ROW_MULTIPLE: usize = 4;
const TILE_ROWS: usize = 8;

#[inline(always)]
pub fn of_bytes<S: Simd>(simd: S, rows: &[i32], depth: usize, panels: &[Step], sums: &mut [i32]) {
    let count = rows.len() / depth;
    let (width, tiles) = (sums.len() / count, count.div_ceil(TILE_ROWS));
    for (column, panel) in panels.chunks_exact(panels.len() / (width / PANEL)).enumerate() {
        // Weights are read once and come from main memory, so each tile fetches its share of the next panel.
        let stride = size_of_val(panel).div_ceil(tiles * depth);
        let mut ahead = panel.as_ptr_range().end.cast::<u8>();
        for (rows, sums) in rows.chunks(TILE_ROWS * depth).zip(sums.chunks_mut(TILE_ROWS * width)) {
            if rows.len() == TILE_ROWS * depth {
                let (rows, sums) = tile::<TILE_ROWS>(rows, sums, column);
                simd.multiply_bytes(rows, panel, (ahead, stride), sums);
            } else {
                let (rows, sums) = tile::<ROW_MULTIPLE>(rows, sums, column);
                simd.multiply_bytes(rows, panel, (ahead, stride), sums);
            }
            ahead = ahead.wrapping_add(stride * depth);
        }
    }
}

/// The panels may have fewer steps than `depth`. The rest of each row is then left out.
#[inline(always)]
pub fn of_shorts<S: Simd>(simd: S, rows: &[i32], depth: usize, panels: &[Step], sums: &mut [i32]) {
    let width = sums.len() / (rows.len() / depth);
    let steps = panels.len() / (width / PANEL);
    for (rows, sums) in rows.chunks(TILE_ROWS * depth).zip(sums.chunks_mut(TILE_ROWS * width)) {
        for (column, panel) in panels.chunks_exact(steps).enumerate() {
            if rows.len() == TILE_ROWS * depth {
                let (rows, sums) = tile::<TILE_ROWS>(rows, sums, column);
                simd.multiply_shorts(rows, panel, sums);
            } else {
                let (rows, sums) = tile::<ROW_MULTIPLE>(rows, sums, column);
                simd.multiply_shorts(rows, panel, sums);
            }
        }
    }
}

#[inline(always)]
fn tile<'a, const ROWS: usize>(
    rows: &'a [i32],
    sums: &'a mut [i32],
    column: usize,
) -> ([&'a [i32]; ROWS], [&'a mut Step; ROWS]) {
    let (depth, width, mut rest) = (rows.len() / ROWS, sums.len() / ROWS, sums);
    let sums = array::from_fn(|_| {
        let row = rest.split_off_mut(..width).expect("there is a row of sums for each row");
        &mut row.as_chunks_mut().0[column]
    });
    (array::from_fn(|row| &rows[row * depth..][..depth]), sums)
}
