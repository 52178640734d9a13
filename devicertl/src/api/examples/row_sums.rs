use devicertl::{BlockSliceMut, Slice, Sum, Team};

/// A block for each row of the matrix.
#[unsafe(no_mangle)]
extern "ptx-kernel" fn row_sums(matrix: Slice<i32>, width: usize, mut sums: BlockSliceMut<i32>) {
    let block = Team::block();
    for (row, sum) in sums.distribute() {
        let mine = block
            .share(0..width)
            .map(|column| matrix[row * width + column]);
        if let (Some(total), Some(sum)) = (block.reduce(mine.sum(), Sum), sum) {
            *sum = total;
        }
    }
}
