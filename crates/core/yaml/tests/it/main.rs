#![cfg(test)]

mod config;
mod generated;
mod reading;
mod refusing;
mod writing;
