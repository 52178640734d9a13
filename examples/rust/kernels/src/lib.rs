#![no_std]
#![feature(abi_ptx)]

use devicertl::atomic::{Atomic, Device, Order};
use devicertl::{Grid, GridScratch, Slice, Sum};

#[unsafe(no_mangle)]
extern "ptx-kernel" fn dot(
    x: Slice<f64>,
    y: Slice<f64>,
    scratch: GridScratch,
    result: &Atomic<f64, Device>,
) {
    let mine = Grid::share(0..x.len()).map(|i| x[i] * y[i]).sum();
    if let Some(total) = Grid::reduce(scratch, mine, Sum) {
        result.store(total, Order::Relaxed);
    }
}
