//! The `hydrant` program. A command reads its arguments, builds a request and prints the result.

mod app_flags;
mod applications;
mod checkout;
mod commands;
mod downloads;
mod format;
mod input_file;
mod memory;
mod out_dir;
mod parameter_flags;
mod review;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Cli;

/// It asks for huge pages, which spares a large render thousands of page faults.
/// `.cargo/config.toml` tunes it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let command = Cli::parse().command;
    let failure = command.failure_code();
    memory::watch(|| command.run()).unwrap_or_else(|error| {
        terminal::print_error(&error);
        failure
    })
}
