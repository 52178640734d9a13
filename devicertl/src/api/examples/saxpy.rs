use devicertl::{Slice, SliceMut};

#[unsafe(no_mangle)]
extern "ptx-kernel" fn saxpy(a: f32, x: Slice<f32>, mut y: SliceMut<f32>) {
    for (index, y) in y.share() {
        *y += a * x[index];
    }
}
