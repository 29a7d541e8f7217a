//! Whether time and memory grow in line with the input, for each way in which an app can be large.

mod shapes;

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use self::shapes::{SHAPES, Shape};
use super::measure::medians;
use super::{Bench, apps};
use crate::tools;

const FACTOR: usize = 10;
/// Caches and sorting make ten times the input cost a little more. What is quadratic nears 100.
const MOST_GROWTH: f64 = 15.0;

pub(super) fn run(bench: &Bench) -> Result<()> {
    let engine = tools::install_kcl(&bench.hydrant)?;
    println!(
        "{:<44} {:>23} {:>23}",
        format!("an app, and {FACTOR} times as much"),
        "CPU ms",
        "peak MiB"
    );
    let mut steep = Vec::new();
    for shape in SHAPES {
        let scratch = tempfile::tempdir()?;
        let [small, large] = [shape.usual, shape.usual * FACTOR].map(|count| {
            let folder = scratch.path().join(count.to_string());
            write(shape, count, &folder)?;
            let mut command = apps::hydrant(bench, &folder);
            command.env("HYDRANT_KCL_ENGINE", &engine);
            anyhow::Ok(command)
        });
        let [small, large] = medians(bench, [&mut small?, &mut large?])?;
        let pairs = [(small.cpu_ms, large.cpu_ms), (small.peak_mib, large.peak_mib)];
        let [cpu, memory] = pairs
            .map(|(small, large)| format!("{small:>7.1} {large:>8.1} {:>5.1}x", large / small));
        let title = format!("{}: {} {}", shape.engine, shape.usual, shape.unit);
        println!("  {title:<42} {cpu} {memory}");
        if pairs.iter().any(|(small, large)| large / small > MOST_GROWTH) {
            steep.push(title);
        }
    }
    ensure!(steep.is_empty(), "these grew more than {MOST_GROWTH} times: {}", steep.join("; "));
    Ok(())
}

fn write(shape: &Shape, count: usize, folder: &Path) -> Result<()> {
    for (path, text) in shape.files {
        let (head, rest) = text.split_once('«').unwrap_or((text, "»"));
        let (repeated, tail) = rest.split_once('»').unwrap_or((rest, ""));
        let numbered = |text: &str, number: usize| text.replace('№', &number.to_string());
        let middle: String = (0..count).map(|number| numbered(repeated, number)).collect();
        for number in 0..if path.contains('№') { count } else { 1 } {
            let file = folder.join(numbered(path, number));
            fs::create_dir_all(file.parent().unwrap_or(folder))?;
            fs::write(file, numbered(&[head, &middle, tail].concat(), number))?;
        }
    }
    Ok(())
}
