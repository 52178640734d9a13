use devicertl::atomic::{Atomic, Block, Device, Order::Relaxed};
use devicertl::{Grid, Slice, Team, team_shared};

team_shared! {
    static COUNTS: [Atomic<u32, Block>; 256];
}

/// Each block counts in its own shared memory, and then adds to the totals.
#[unsafe(no_mangle)]
extern "ptx-kernel" fn histogram(bytes: Slice<u8>, totals: &[Atomic<u32, Device>; 256]) {
    let (block, counts) = (Team::block(), COUNTS.atomics());
    for bin in block.share(0..256) {
        counts[bin].store(0, Relaxed);
    }
    block.barrier();
    for index in Grid::share(0..bytes.len()) {
        counts[usize::from(bytes[index])].fetch_add(1, Relaxed);
    }
    block.barrier();
    for bin in block.share(0..256) {
        totals[bin].fetch_add(counts[bin].load(Relaxed), Relaxed);
    }
}
