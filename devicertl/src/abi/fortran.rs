//! The routines as Fortran calls them without `omp_lib`: with a trailing underscore, and with their
//! arguments by reference.

use core::mem::MaybeUninit;

use super::locks::*;
use super::routines::*;
use crate::openmp::nest_lock::NestLock;
use crate::runtime::lock::Lock;

macro_rules! external {
    ($($name:ident($($argument:ident: $type:ty => $passed:expr),*) $(-> $result:ty)?;)+) => {$(
        const _: () = {
            #[unsafe(export_name = concat!(stringify!($name), "_"))]
            extern "C" fn external($($argument: $type),*) $(-> $result)? {
                $name($($passed),*)
            }
        };
    )+};
}

external! {
    omp_get_thread_num() -> u32;
    omp_get_num_threads() -> u32;
    omp_get_level() -> u32;
    omp_get_active_level() -> u32;
    omp_in_parallel() -> u32;
    omp_get_thread_limit() -> u32;
    omp_get_max_threads() -> u32;
    omp_get_supported_active_levels() -> u32;
    omp_get_max_active_levels() -> u32;
    omp_get_cancellation() -> u32;
    omp_get_max_task_priority() -> u32;
    omp_get_team_num() -> u32;
    omp_get_num_teams() -> u32;
    omp_get_num_procs() -> u32;
    omp_is_initial_device() -> u32;
    omp_get_device_num() -> u32;
    omp_get_num_devices() -> u32;
    omp_get_initial_device() -> u32;
    omp_in_final() -> i32;
    omp_in_explicit_task() -> i32;
    omp_get_nested() -> i32;
    omp_get_dynamic() -> i32;
    omp_get_max_teams() -> i32;
    omp_get_teams_thread_limit() -> i32;
    omp_get_default_device() -> i32;
    omp_set_num_threads(value: &i32 => *value);
    omp_set_max_active_levels(value: &i32 => *value);
    omp_set_nested(value: &i32 => *value);
    omp_set_dynamic(value: &i32 => *value);
    omp_set_num_teams(value: &i32 => *value);
    omp_set_teams_thread_limit(value: &i32 => *value);
    omp_set_default_device(value: &i32 => *value);
    omp_get_ancestor_thread_num(level: &u32 => *level) -> u32;
    omp_get_team_size(level: &u32 => *level) -> u32;
    omp_set_schedule(kind: &u32 => *kind, chunk: &i32 => *chunk);
    omp_get_schedule(kind: &mut u32 => kind, chunk: &mut u32 => chunk);
    omp_get_wtick() -> f64;
    omp_get_wtime() -> f64;
    omp_init_lock(lock: &mut MaybeUninit<Lock> => lock);
    omp_destroy_lock(lock: &Lock => lock);
    omp_set_lock(lock: &Lock => lock);
    omp_unset_lock(lock: &Lock => lock);
    omp_test_lock(lock: &Lock => lock) -> i32;
    omp_init_nest_lock(lock: &mut MaybeUninit<NestLock> => lock);
    omp_destroy_nest_lock(lock: &mut NestLock => lock);
    omp_set_nest_lock(lock: &NestLock => lock);
    omp_unset_nest_lock(lock: &NestLock => lock);
    omp_test_nest_lock(lock: &NestLock => lock) -> u32;
}
