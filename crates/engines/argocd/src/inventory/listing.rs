//! Each app once, under a name of its own, and what is not known of its children.

use std::collections::{BTreeMap, BTreeSet};

use hydrant_diag::{Warning, error};
use hydrant_host::Path;

use super::Start;
use super::family::{Family, Mention};
use crate::App;

pub(super) fn of(
    family: &Family<'_>,
    starts: &[Start],
    deployed: &BTreeSet<&Path>,
) -> (Vec<App>, Vec<Warning>) {
    let (mut seen, mut warnings, mut unsearched) = (BTreeSet::new(), Vec::new(), Vec::new());
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for start in starts {
        for Mention { member: number, declared } in &start.mentions {
            if (declared.is_none() && deployed.contains(&start.path)) || !seen.insert(number) {
                continue;
            }
            let member = &family.members[*number];
            let name = member.app.name.as_str();
            if let Err(cause) = &member.children {
                let cause = cause.headline();
                warnings.push(error!("{name} may give more Applications, but fails: {cause}"));
            }
            unsearched.extend(member.is_unsearched.then_some(name));
            let app = App { declared: declared.clone(), ..member.app.clone() };
            by_name.entry(name).or_default().push((&start.path, app));
        }
    }
    warnings.extend(of_remote_bases(&unsearched));
    (told_apart(by_name), warnings)
}

/// One for all, since most remote bases give no Applications.
fn of_remote_bases(names: &[&str]) -> Option<Warning> {
    const MOST_NAMED: usize = 3;

    let apps = match names.split_at(names.len().min(MOST_NAMED)) {
        ([], _) => return None,
        (named, []) => named.join(", "),
        (named, rest) => format!("{} and {} more", named.join(", "), rest.len()),
    };
    let warning = error!("the remote bases of {apps} were not searched for Applications");
    Some(warning.with_hint("to download and search them, add --search-remote-bases"))
}

/// Each app comes with the start that leads to it.
fn told_apart(by_name: BTreeMap<&str, Vec<(&Path, App)>>) -> Vec<App> {
    let mut apps = BTreeMap::new();
    for namesakes in by_name.into_values() {
        let applications = namesakes.iter().filter(|(_, app)| app.declared.is_some()).count();
        for (start, mut app) in namesakes {
            match (&app.declared, applications) {
                (Some(_), 2..) => app.name = format!("{}@{start}", app.name),
                (None, 1..) => app.name = format!("./{start}"),
                _ => {}
            }
            let name = app.name.clone();
            for number in 2.. {
                if !apps.contains_key(&app.name) {
                    break;
                }
                app.name = format!("{name}#{number}");
            }
            apps.insert(app.name.clone(), app);
        }
    }
    apps.into_values().collect()
}
