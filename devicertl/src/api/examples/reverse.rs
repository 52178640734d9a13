use devicertl::{SliceMut, Team};

/// Reverses the order of each block's values. There is one value per thread.
#[unsafe(no_mangle)]
extern "ptx-kernel" fn reverse(mut values: SliceMut<u32>) {
    let block = Team::block();
    let (_, value) = values.share().next().unwrap();
    let (rank, size, mine) = (block.rank() as usize, block.size() as usize, *value);
    *value = block.with_shared(size, |_| mine, |all| all[size - 1 - rank]);
}
