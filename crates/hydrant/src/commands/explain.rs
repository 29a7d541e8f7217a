use std::cell::Cell;
use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use hydrant_compare::printable;
use hydrant_diag::{Result, error};
use hydrant_explain::{Explainer, Explanation, find_object};
use hydrant_provenance::Tracker;

use crate::debugging::{self, Output, SecretsFlag};
use crate::target_flags::{Prints, TargetFlags};
use crate::terminal;

/// The text lists no more of the fields that one step changed.
const MOST_FIELDS: usize = 8;

const AFTER_HELP: &str = "\
Exit codes: 0 answered; 1 the app does not render, or has no such object or field; 2 wrong usage.

Examples:
  hydrant explain overlays/prod Deployment/web spec.replicas
  hydrant explain charts/shop deployment/shop 'spec.template.spec.containers[name=shop].image'
  hydrant explain . --app shop Service/shop
  hydrant explain . --app shop Deployment/shop spec.replicas --set replicas=5";

/// Say why a field has its value, or which steps made an object
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Explain {
    /// The app's folder, a file of Applications or of manifests, or a packaged chart
    path: PathBuf,

    /// KIND/NAME or KIND/NAMESPACE/NAME, as the object is rendered; `*` matches any text
    #[arg(value_name = "KIND/NAME")]
    object: String,

    /// Such as spec.replicas, spec.ports[0].port or spec.containers[name=web].image
    field: Option<String>,

    /// How to write the answer
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,

    #[command(flatten)]
    secrets: SecretsFlag,

    #[command(flatten)]
    target: TargetFlags,
}

impl Explain {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let (checkout, target) = self.target.open(&self.path, Prints::MaskedReport)?;
        // On stand-ins the object may have another name, so it is then found by its place.
        let known_index = Cell::new(None);
        let mut explanation = self.secrets.render_masked(&checkout, &target, |host, target| {
            let tracker = Tracker::default();
            let resources = target.track(host, &tracker)?.resources;
            let index =
                known_index.get().map_or_else(|| find_object(&resources, &self.object), Ok)?;
            known_index.set(Some(index));
            let resource = resources.get(index).ok_or_else(|| error!("the object is gone"))?;
            let explainer = Explainer::new(&tracker.records(), host.limits());
            match &self.field {
                Some(field) => explainer.field(resource, field),
                None => Ok(explainer.object(resource)),
            }
        })?;
        debugging::localize(&checkout, &mut explanation.steps);
        match self.output {
            Output::Text => terminal::print_styled(&text(&explanation))?,
            Output::Json => terminal::print_json(&hydrant_yaml::to_node(&explanation)?)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn text(Explanation { object, field, steps }: &Explanation) -> String {
    let mut out = printable(object);
    if let Some(field) = field {
        let value = steps.last().and_then(|last| last.value.as_ref());
        _ = write!(
            out,
            ": {} is {}",
            printable(field),
            value.map_or("not set".into(), debugging::short)
        );
    }
    out += "\n\n";
    for step in steps {
        debugging::write_entry(&mut out, step, 0, field.is_some());
        for changed in step.fields.iter().take(MOST_FIELDS) {
            _ = writeln!(out, "    changes {}", printable(changed));
        }
        if let Some(more @ 1..) = step.fields.len().checked_sub(MOST_FIELDS) {
            _ = writeln!(out, "    changes {more} more, which --output json lists");
        }
    }
    out
}
