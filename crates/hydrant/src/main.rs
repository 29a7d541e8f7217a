//! The `hydrant` program. A command reads its arguments, builds a request and prints the result.

mod app_flags;
mod applications;
mod checkout_flags;
mod commands;
mod debugging;
mod downloads;
mod format;
mod input_file;
mod out_dir;
mod parameter_flags;
mod target_flags;
mod terminal;

use std::process::ExitCode;
use std::sync::OnceLock;

use crate::commands::Command;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// mimalloc's default is to reserve 1 GiB at a time, which a limit on a process's data refuses.
const ARENA_KIBIBYTES: std::ffi::c_long = 32 << 10;

fn main() -> ExitCode {
    static FAILURE_CODE: OnceLock<ExitCode> = OnceLock::new();

    mimalloc::option_set(mimalloc::sys::mi_option_arena_reserve, ARENA_KIBIBYTES);
    let (outcome, failure) = match hydrant_dropin::Program::of_this_process() {
        Some(program) => (program.run(), ExitCode::FAILURE),
        None => {
            // Each thread has its own heap, so the render's thread reads the flags, if it starts.
            let outcome = hydrant_checkout::memory::watch(|| {
                let command = Command::from_arguments();
                FAILURE_CODE.get_or_init(|| command.failure_code());
                command.run()
            });
            (outcome, *FAILURE_CODE.get_or_init(|| Command::from_arguments().failure_code()))
        }
    };
    outcome.unwrap_or_else(|error| {
        terminal::print_error(&error);
        failure
    })
}
