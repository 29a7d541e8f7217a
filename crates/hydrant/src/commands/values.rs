use std::cell::Cell;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use hydrant_compare::printable;
use hydrant_diag::{Limits, Result, error};
use hydrant_explain::{Explainer, ValueHistory, ValuesReport};
use hydrant_provenance::{ReleaseValues, Tracker};
use hydrant_render::Engine;
use hydrant_yaml::{ARGO_CD, Layout, Node};

use crate::debugging::{self, Output, SecretsFlag};
use crate::target_flags::{Prints, TargetFlags};
use crate::terminal;

const AFTER_HELP: &str = "\
Warns of each value that is given, and that no template reads.

Exit codes: 0 printed; 1 failed; 2 wrong usage.

Examples:
  hydrant values charts/shop -f prod.yaml --origins
  hydrant values helmfiles/shop -e prod --release web --output json
  hydrant values . --app shop --set replicas=5";

/// Print the merged values of each Helm release of an app
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Values {
    /// The app's folder, a file of Applications, or a packaged chart
    #[arg(default_value = ".")]
    path: PathBuf,

    /// Say where each value comes from
    #[arg(long)]
    origins: bool,

    /// Print only the release of this name
    #[arg(long, value_name = "NAME")]
    release: Option<String>,

    /// How to write the values; the text is YAML
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,

    #[command(flatten)]
    secrets: SecretsFlag,

    #[command(flatten)]
    target: TargetFlags,
}

impl Values {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let (checkout, target) = self.target.open(&self.path, Prints::MaskedReport)?;
        let is_chart = Cell::new(false);
        let mut reports: Vec<_> =
            self.secrets.render_masked(&checkout, &target, |host, target| {
                let tracker = Tracker::for_values();
                is_chart.set(target.track(host, &tracker)?.engines == [Engine::Helm]);
                let records = tracker.records();
                let explainer = Explainer::new(&records, host.limits());
                let report = |release| {
                    explainer.unread(release).into_iter().for_each(|warning| host.warn(warning));
                    explainer.values(release, self.origins)
                };
                Ok(self.chosen(&records.releases)?.into_iter().map(report).collect())
            })?;
        let histories = reports.iter_mut().flat_map(|report| report.origins.iter_mut().flatten());
        histories.for_each(|history| debugging::localize(&checkout, &mut history.layers));

        let is_alone = reports.len() == 1 && (is_chart.get() || self.release.is_some());
        match self.output {
            Output::Json if is_alone && !self.origins => terminal::print_json(&reports[0].values)?,
            Output::Json => {
                terminal::print_json(&Node::mapping([(
                    "releases",
                    hydrant_yaml::to_node(&reports)?,
                )]))?;
            }
            Output::Text => {
                let documents =
                    reports.iter().map(|one| document(one, is_alone, checkout.limits()));
                terminal::print_data(documents.collect::<Result<Vec<_>>>()?)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn chosen<'a>(&self, all: &'a [ReleaseValues]) -> Result<Vec<&'a ReleaseValues>> {
        let is_chosen =
            |one: &&ReleaseValues| self.release.as_ref().is_none_or(|it| *it == one.name);
        match (Vec::from_iter(all.iter().filter(is_chosen)), &self.release) {
            _ if all.is_empty() => Err(error!("the app renders no chart, so it has no values")
                .with_hint("`hydrant explain` follows a field of any app")),
            (chosen, Some(name)) if chosen.is_empty() => Err(error!("no release is named {name}")
                .with_suggestion(name, all.iter().map(|one| one.name.as_str()))),
            (chosen, _) => Ok(chosen),
        }
    }
}

/// A release's values as YAML, with each origin in a comment.
fn document(report: &ValuesReport, is_alone: bool, limits: &Limits) -> Result<String> {
    let ValuesReport { name, namespace, chart, values, origins } = report;
    let mut text = hydrant_yaml::to_yaml(values, ARGO_CD);
    if let Some(origins) = origins {
        // Reading the text back gives each scalar the style that keeps its type.
        let mut styled = hydrant_yaml::parse_first(&text, ARGO_CD, limits)?;
        add_comments(&mut styled, &mut origins.iter());
        text = hydrant_yaml::emit(&styled, Layout::Kyaml);
    }
    let title = printable(&format!("# release {namespace}/{name}, of the chart {chart}"));
    Ok(if is_alone { text } else { format!("---\n{title}\n{text}") })
}

fn add_comments<'a>(node: &mut Node, origins: &mut impl Iterator<Item = &'a ValueHistory>) {
    if !node.is_scalar() && !node.is_empty_collection() {
        node.entries_mut().for_each(|(_, value)| add_comments(value, origins));
        return node.items_mut().iter_mut().for_each(|item| add_comments(item, origins));
    }
    let Some(history) = origins.next() else { return };
    let name = |layer| debugging::place(layer).unwrap_or_else(|| printable(&layer.what));
    let places: Vec<_> = history.layers.iter().rev().map(name).collect();
    node.comments_mut().line = match history.note {
        Some(_) => "# Hydrant cannot tell".to_owned(),
        // Helm itself adds an empty `global` to each subchart.
        None if places.is_empty() => String::new(),
        None => format!("# {}", places.join(", over ")),
    };
}
