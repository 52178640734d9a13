//! Makes the timer depend on `libcuda.so.1`, by linking it with an empty library of that name.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    let stub = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it")).join("stub.so");
    // `cc` is the linker that rustc itself needs.
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-Wl,-soname,libcuda.so.1", "-lc", "-o"])
        .arg(&stub);
    assert!(
        cc.status().is_ok_and(|status| status.success()),
        "{cc:?} failed"
    );
    println!("cargo::rustc-link-arg=-Wl,--no-as-needed");
    println!("cargo::rustc-link-arg={}", stub.display());
    // A program that probes for the driver closes it again, and may then get the driver without us.
    println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
