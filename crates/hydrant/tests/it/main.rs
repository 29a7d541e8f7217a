//! The program, run as a user runs it. One binary, since each would have to be linked.

#![cfg(test)]

mod out_dir;
mod render;
mod support;
