use devicertl::atomic::{Atomic, Device, Order};
use devicertl::{Grid, GridScratch, Slice, value_struct};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Peak {
    height: u16,
    index: usize,
}
value_struct!(Peak {
    height: u16,
    index: usize
});

/// Finds the last of the highest points.
#[unsafe(no_mangle)]
extern "ptx-kernel" fn highest(
    heights: Slice<u16>,
    scratch: GridScratch,
    result: &Atomic<u64, Device>,
) {
    let peaks = Grid::share(0..heights.len()).map(|index| Peak {
        height: heights[index],
        index,
    });
    if let Some(peak) = Grid::reduce(scratch, peaks.max().unwrap_or_default(), Peak::max) {
        result.store(peak.index as u64, Order::Relaxed);
    }
}
