//! Hydrant beside the real tools, as whole processes, in one run.

mod apps;
mod collection;
mod diff;
mod explain;
mod fleet;
mod growth;
mod helmfile;
mod kcl;
mod kpt;
mod measure;
mod overlay;
mod picture;
mod report;
mod sidecar;

use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use pico_args::Arguments;

use crate::{build_release, project, tools};

const USAGE: &str = "\
usage: cargo xtask bench [OPTIONS] [SCENARIO | FOLDER]...
       cargo xtask bench [OPTIONS] --report --charts FOLDER --kustomizations FOLDER --argo-cd FOLDER

--runs COUNT       how often each command runs
--hydrant BINARY   the program to measure, in place of a new release build
--previous BINARY  an earlier release, which is measured too wherever a real tool is
--report           rewrites the table and the picture of docs/reference/performance.md, which says
                   what the folders hold

A folder is an app, rendered by Hydrant and by its own tool. With no argument, every scenario runs.
Figures are medians; the two sides take turns. The sidecar's scenarios also take --charts FOLDER,
for the charts to serve, and --percent NUMBER, for a smaller run. Scenarios:";

struct Scenario {
    name: &'static str,
    about: &'static str,
    run: fn(&Bench) -> Result<()>,
}

const SCENARIOS: &[Scenario] = &[
    Scenario {
        name: "example",
        about: "the example chart, which shows the cost of starting",
        run: |bench| apps::compare(bench, &project().join("examples/helm")).map(drop),
    },
    Scenario {
        name: "charts",
        about: "each chart in --charts beside Helm, with a third of the runs",
        run: |bench| collection::compare_charts(bench).map(drop),
    },
    Scenario {
        name: "kustomizations",
        about: "the same for each kustomization below --kustomizations FOLDER",
        run: |bench| collection::compare_kustomizations(bench).map(drop),
    },
    Scenario {
        name: "explain",
        about: "one field of kube-prometheus-stack, which is in --charts, beside `helm template`",
        run: explain::run,
    },
    Scenario {
        name: "overlay",
        about: "a Kustomize overlay of 1,000 objects, beside Kustomize and beside one of 10,000",
        run: overlay::run,
    },
    Scenario {
        name: "growth",
        about: "apps of every engine and changes, each beside one that is ten times as large",
        run: growth::run,
    },
    Scenario { name: "growth-diff", about: "only those changes", run: growth::of_diff },
    Scenario {
        name: "kcl",
        about: "a module with a dependency of 500 files, beside KCL's engine alone",
        run: kcl::run,
    },
    Scenario {
        name: "helmfile",
        about: "20 releases of the charts in --charts, with and without a secrets file each",
        run: helmfile::run,
    },
    Scenario {
        name: "diff",
        about: "a change to one base among 500 apps, beside the real tools on all of them",
        run: diff::run,
    },
    Scenario {
        name: "argocd",
        about: "200 apps under the real Argo CD of HYDRANT_TEST_ARGOCD, with each renderer",
        run: |bench| sidecar::run(bench, "argocd"),
    },
    Scenario {
        name: "argocd-kustomize",
        about: "the same with built-in Kustomize, on the apps below --kustomizations FOLDER",
        run: |bench| sidecar::run_on(bench, "argocd-kustomize", &bench.load.kustomizations),
    },
    Scenario {
        name: "sidecar-refresh",
        about: "500 apps, 20 at a time, before and after a commit that touches none",
        run: |bench| sidecar::run(bench, "refresh"),
    },
    Scenario {
        name: "sidecar-overload",
        about: "large answers, uploads and folders, and 1,000 requests at once, in 256 MiB",
        run: |bench| sidecar::run(bench, "overload"),
    },
    Scenario {
        name: "sidecar-fairness",
        about: "a hit and a small render, while another project floods the sidecar",
        run: |bench| sidecar::run(bench, "fairness"),
    },
    Scenario {
        name: "sidecar-intake",
        about: "repositories of 50 and 500 MB, beside only hashing and inflating them",
        run: |bench| sidecar::run(bench, "intake"),
    },
    Scenario {
        name: "sidecar-soak",
        about: "100,000 good, bad, cancelled and killed requests, over a damaged and full store",
        run: |bench| sidecar::run(bench, "soak"),
    },
    Scenario {
        name: "kpt",
        about: "five built-in functions on 1,000 objects, and kpt with five that do nothing",
        run: |bench| kpt::beside_kpt(bench).map(drop),
    },
    Scenario {
        name: "fleet",
        about: "1,000 clusters with 20 add-ons each, beside 100 clusters",
        run: fleet::growth,
    },
    Scenario {
        name: "sidecar-fleet",
        about: "those 1,000 clusters, in a sidecar of 256 MiB",
        run: fleet::in_sidecar,
    },
];

struct Bench {
    hydrant: PathBuf,
    previous: Option<PathBuf>,
    runs: NonZero<usize>,
    search_path: OsString,
    load: sidecar::Load,
}

impl Bench {
    /// A program that contacts no server of its own accord.
    fn command(&self, program: impl AsRef<std::ffi::OsStr>, folder: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(folder).env("PATH", &self.search_path).envs([
            ("HYDRANT_OFFLINE", "1"),
            ("HELMFILE_UPGRADE_NOTICE_DISABLED", "1"),
            ("SOPS_DISABLE_VERSION_CHECK", "1"),
        ]);
        command
    }
}

pub(crate) fn run(mut arguments: Arguments) -> Result<()> {
    if arguments.contains(["-h", "--help"]) {
        println!("{USAGE}");
        SCENARIOS.iter().for_each(|one| println!("  {:<18}{}", one.name, one.about));
        return Ok(());
    }
    let runs =
        arguments.opt_value_from_str("--runs")?.unwrap_or(NonZero::<usize>::MIN.saturating_add(8));
    let hydrant = match arguments.opt_value_from_str::<_, PathBuf>("--hydrant")? {
        Some(binary) => binary.canonicalize()?,
        None => build_release()?,
    };
    let previous =
        arguments.opt_value_from_fn("--previous", |path| Path::new(path).canonicalize())?;
    let load = sidecar::Load::from_arguments(&mut arguments)?;
    let bench = Bench { hydrant, previous, runs, load, search_path: tools::search_path()? };
    if arguments.contains("--report") {
        return report::write(&bench, &arguments.value_from_str::<_, PathBuf>("--argo-cd")?);
    }

    let mut names = arguments.finish();
    if names.is_empty() {
        names = SCENARIOS.iter().map(|scenario| scenario.name.into()).collect();
    }
    for name in names {
        if let Some(scenario) = SCENARIOS.iter().find(|scenario| name == scenario.name) {
            (scenario.run)(&bench)?;
        } else {
            let folder = Path::new(&name);
            ensure!(folder.is_dir(), "{} is neither a scenario nor a folder", folder.display());
            apps::compare(&bench, folder)?;
        }
    }
    Ok(())
}
