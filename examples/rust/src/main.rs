//! Launches the kernel that `build.rs` built. Without a GPU, run it under `ptxsim`.

use std::error::Error;

use cudarc::driver::{CudaContext, DevicePtr, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));
const LENGTH: u32 = 100_000;

fn main() -> Result<(), Box<dyn Error>> {
    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let dot = context
        .load_module(Ptx::from_src(PTX))?
        .load_function("dot")?;

    let x = stream.clone_htod(&(1..=LENGTH).map(f64::from).collect::<Vec<_>>())?;
    let y = stream.clone_htod(&vec![2.0f64; LENGTH as usize])?;
    let mut scratch = stream.alloc_zeros::<u8>(devicertl::GRID_SCRATCH_BYTES)?;
    let mut result = stream.alloc_zeros::<f64>(1)?;

    // A `Slice` is an address and a length.
    let slices = [&x, &y].map(|array| [array.device_ptr(&stream).0, array.len() as u64]);
    let shape = LaunchConfig {
        grid_dim: (64, 1, 1),
        block_dim: (256, 1, 1),
        shared_mem_bytes: 0,
    };
    let mut launch = stream.launch_builder(&dot);
    launch
        .arg(&slices[0])
        .arg(&slices[1])
        .arg(&mut scratch)
        .arg(&mut result);
    // SAFETY: the arguments are the kernel's, and nothing else uses their memory meanwhile.
    unsafe { launch.launch(shape) }?;

    println!(
        "dot = {} on {}",
        stream.clone_dtoh(&result)?[0],
        context.name()?
    );
    Ok(())
}
