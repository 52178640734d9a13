fn main() -> bclib::Result<()> {
    // The driver compiles PTX for the oldest architecture to whichever GPU it has.
    bclib::Builder::new("kernels").write_ptx(bclib::Sm::OLDEST, "kernels.ptx")
}
