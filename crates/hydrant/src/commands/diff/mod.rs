//! `hydrant diff`: what a change does to every app.

mod judge;
mod markdown;
mod orphans;
mod report;
mod text;

use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use hydrant_diag::{Error, Result, bail};
use hydrant_host::Path;
use hydrant_render::DIALECT;

use self::orphans::Lineage;
use self::report::Report;
use crate::app_flags::AppFlags;
use crate::checkout::{Checkout, CheckoutFlags};
use crate::parameter_flags::SharedFlags;
use crate::review::{Pair, Review};
use crate::terminal;

const AFTER_HELP: &str = "\
The work tree counts with its untracked files, and without those that git ignores. A Secret's values
and whatever SOPS decrypts are masked. No key is needed.

Exit codes: 0 no difference; 1 a difference; 2 wrong usage, or an app could not be compared.

Examples:
  hydrant diff
  hydrant diff --merge-base origin/main --output markdown > comment.md";

/// Show how the apps' objects differ between a commit and the work tree
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Diff {
    /// The commit to compare with [default: HEAD]
    #[arg(value_name = "REF")]
    revision: Option<String>,

    /// Only the apps whose folder or Application is there [default: all of the repository]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Compare with the commit at which HEAD branched off REF, as a pull request does
    #[arg(long)]
    merge_base: bool,

    /// How to write the report
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,

    /// The longest Markdown to write
    #[arg(long, value_name = "COUNT", default_value_t = 65_000)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(markdown::FEWEST_BYTES..))]
    max_bytes: usize,

    /// How many apps to render at once [default: the number of cores]
    #[arg(short, long, value_name = "COUNT")]
    jobs: Option<NonZero<usize>>,

    #[command(flatten)]
    checkout: CheckoutFlags,

    #[command(flatten)]
    applications: AppFlags,

    #[command(flatten)]
    parameters: SharedFlags,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Output {
    /// Unified diffs, in colour on a terminal
    #[default]
    Text,
    /// A comment for a pull request
    Markdown,
    /// One JSON object
    Json,
}

impl Diff {
    pub(crate) fn run(mut self) -> Result<ExitCode> {
        let checkout = Checkout::around(".".as_ref(), &self.checkout)?;
        let repository = checkout.repository()?;
        let is_path =
            |word: &mut String| PathBuf::from(&*word).exists() && repository.commit(word).is_err();
        self.paths.extend(self.revision.take_if(is_path).map(PathBuf::from));

        let sides = checkout.since(self.revision.as_deref().unwrap_or("HEAD"), self.merge_base)?;
        let settings = self.applications.settings(&checkout, self.parameters.resolve()?)?;
        let review = Review::new(sides, &Path::root(), settings, self.jobs)?;
        let report = self.report(&review, &self.chosen(&checkout, &review)?)?;
        match self.output {
            Output::Text => terminal::print_styled(&text::styled(&report))?,
            Output::Markdown => terminal::print_data([markdown::within(&report, self.max_bytes)])?,
            Output::Json => {
                let json = hydrant_yaml::to_pretty_json(&hydrant_yaml::to_node(&report)?, DIALECT)?;
                terminal::print_data([json.trim_end(), "\n"])?;
            }
        }
        Ok(report.exit_code())
    }

    fn chosen<'a>(&self, checkout: &Checkout, review: &'a Review) -> Result<Vec<&'a Pair>> {
        let mut paths = Vec::new();
        for typed in &self.paths {
            let path = checkout.path_of_maybe_absent(typed)?;
            if !review.pairs.iter().any(|pair| pair.is_at(&path)) {
                bail!("{} holds no app, on either side", typed.display());
            }
            paths.push(path);
        }
        let is_chosen =
            |pair: &&Pair| paths.is_empty() || paths.iter().any(|path| pair.is_at(path));
        let lineage = Lineage::of(review);
        let removed = review.pairs.iter().filter(is_chosen).filter(|pair| pair.after.is_none());
        let declarers: BTreeSet<_> =
            removed.flat_map(|pair| lineage.declarers(pair.name())).collect();
        let all = review.pairs.iter();
        Ok(all.filter(|pair| is_chosen(pair) || declarers.contains(pair.name())).collect())
    }

    fn report(&self, review: &Review, pairs: &[&Pair]) -> Result<Report> {
        let mut apps = Vec::new();
        if !review.sides.edits.is_empty() {
            let progress = terminal::progress_bar(pairs.len());
            hydrant_system::in_order(
                pairs,
                self.jobs,
                |pair| judge::judge(review, pair),
                |_, app| {
                    progress.inc(1);
                    apps.extend(app);
                    Ok(())
                },
            )?;
            progress.finish_and_clear();
        }
        Lineage::of(review).spare_orphans(&mut apps);
        Ok(Report {
            base: review.sides.commit.clone(),
            examined: pairs.len(),
            warnings: review.warnings.iter().map(Error::headline).collect(),
            apps,
            is_trouble: !review.sides.edits.unseen_submodules.is_empty(),
        })
    }
}
