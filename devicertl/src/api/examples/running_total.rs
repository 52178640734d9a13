use devicertl::{SliceMut, Source, Team};

/// Adds to each thread's value those of the lanes below it. There is one value per thread.
#[unsafe(no_mangle)]
extern "ptx-kernel" fn running_total(mut values: SliceMut<u64>) {
    let warp = Team::block().warp();
    let (_, value) = values.share().next().unwrap();
    for distance in [1, 2, 4, 8, 16] {
        let below = warp.shuffle(*value, Source::Below(distance));
        if warp.lane() >= distance {
            *value += below;
        }
    }
}
