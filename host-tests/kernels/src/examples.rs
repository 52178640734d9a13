//! The examples in the API's documentation.

macro_rules! examples {
    ($($name:ident)+) => {$(
        mod $name {
            include!(concat!("../../../devicertl/src/api/examples/", stringify!($name), ".rs"));
        }
    )+};
}

examples!(dot highest histogram reverse row_sums running_total saxpy two_steps);
