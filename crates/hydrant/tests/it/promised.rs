//! A name that a release offered stays. `HYDRANT_UPDATE_DOCS=1` adds new ones, and removes none.

use std::collections::BTreeSet;
use std::process::Command;
use std::{env, fs};

use hydrant_render::all_parameters;
use hydrant_testkit::stdout_of;

use crate::support::{Repo, project};

/// Adds the flags and subcommands that the help of `command` names.
fn collect(repo: &Repo, command: &[&str], names: &mut BTreeSet<String>) {
    let help = stdout_of(&mut repo.hydrant(&[command, &["--help"]].concat()));
    let title = [&["hydrant"], command].concat().join(" ");
    for line in help.lines() {
        let is_flag = |word: &&str| word.starts_with('-') && word.len() > 1;
        if line.len() - line.trim_start().len() <= 6 {
            let flags = line.split_whitespace().take_while(is_flag);
            let flags = flags.filter_map(|flag| flag.split([',', '[', '=', '.']).next());
            names.extend(flags.map(|flag| format!("{title} {flag}")));
        }
    }
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let listed = listed.take_while(|line| !line.is_empty());
    let subcommands = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for subcommand in subcommands.filter(|name| !["", "help"].contains(name)) {
        collect(repo, &[command, &[subcommand]].concat(), names);
    }
}

/// Each in quotes, on a line. Several have no flag, so that no help names them.
fn variables() -> String {
    let mut grep = Command::new("grep");
    grep.args(["-rhoE", "--include=*.rs", r#""HYDRANT_[A-Z_]+""#]);
    grep.args(
        ["tests", "testkit", "sidecar-kit", "fuzzing"].map(|it| format!("--exclude-dir={it}")),
    );
    stdout_of(grep.arg(project().join("crates")))
}

#[test]
fn every_name_that_the_docs_promise_is_still_offered() {
    let mut offered = BTreeSet::new();
    collect(&Repo::with(&[]), &[], &mut offered);
    offered.extend(all_parameters().map(|parameter| format!("parameter {}", parameter.name)));
    offered.extend(variables().lines().map(|name| format!("variable {}", name.trim_matches('"'))));

    let file = project().join("crates/hydrant/tests/it/promised.txt");
    let promised: BTreeSet<_> =
        fs::read_to_string(&file).unwrap().lines().map(String::from).collect();
    let gone: Vec<_> = promised.difference(&offered).collect();
    assert!(gone.is_empty(), "users rely on {gone:?}");

    if env::var_os("HYDRANT_UPDATE_DOCS").is_some() {
        fs::write(file, Vec::from_iter(offered).join("\n") + "\n").unwrap();
    } else {
        let new: Vec<_> = offered.difference(&promised).collect();
        assert!(new.is_empty(), "{new:?} are new: run the tests with HYDRANT_UPDATE_DOCS=1");
    }
}
