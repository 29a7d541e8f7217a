//! The program, run as a user runs it. One binary, since each would have to be linked.

#![cfg(test)]

#[cfg(target_os = "linux")]
mod function_images;
mod out_dir;
mod remote_sources;
mod render;
mod support;
