//! Every chart in a folder, each beside Helm.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::measure::{medians_of_runs, once};
use super::{Bench, apps};

/// How many of the charts on which Hydrant gains least are named.
const SHOWN: usize = 5;

pub(super) fn run(bench: &Bench) -> Result<()> {
    compare_all(bench).map(drop)
}

/// Prints the ratios, and gives a sentence about them.
pub(super) fn compare_all(bench: &Bench) -> Result<String> {
    let mut ratios = Vec::new();
    for chart in find(&bench.load.charts)? {
        let (mut hydrant, mut helm) =
            (apps::hydrant(bench, &chart), apps::real_tool(bench, &chart)?);
        // Library charts give nothing, and a few others refuse their own default values.
        if once(&mut hydrant).is_err() {
            ensure!(once(&mut helm).is_err(), "only Helm renders {}", chart.display());
            continue;
        }
        let runs = bench.runs.get().div_ceil(3);
        let [ours, theirs] = medians_of_runs(runs, [&mut hydrant, &mut helm])?;
        ratios.push((theirs.cpu_ms / ours.cpu_ms, chart));
    }
    ensure!(!ratios.is_empty(), "no chart in {} renders", bench.load.charts.display());
    ratios.sort_by(|left, right| left.0.total_cmp(&right.0));
    for (ratio, chart) in ratios.iter().take(SHOWN) {
        println!("{ratio:>6.1}x  {}", chart.display());
    }
    let [least, median, most] = [0, ratios.len() / 2, ratios.len() - 1].map(|at| ratios[at].0);
    let count = ratios.len();
    let sentence = format!(
        "On each of {count} charts, Hydrant takes from {least:.1} to {most:.0} times less CPU than \
         Helm. The median is {median:.0}."
    );
    println!("{sentence}\n");
    Ok(sentence)
}

/// The charts at or below `folder`, sorted, without their subcharts.
pub(super) fn find(folder: &Path) -> Result<Vec<PathBuf>> {
    if folder.join("Chart.yaml").exists() {
        return Ok(vec![folder.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            found.extend(find(&entry.path())?);
        }
    }
    found.sort();
    Ok(found)
}
