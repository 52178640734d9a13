use devicertl::{Max, SliceMut, Team};

/// Forty threads find the largest of their values; then all subtract it. There is one value per thread.
#[unsafe(no_mangle)]
extern "ptx-kernel" fn two_steps(mut values: SliceMut<i32>) {
    let block = Team::block();
    let (_, value) = values.share().next().unwrap();
    let largest = block.fork(40, |team| team.reduce(*value, Max));
    *value -= block.broadcast(largest.flatten().unwrap_or_default());
}
