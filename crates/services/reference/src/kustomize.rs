//! `kustomize edit` and `kustomize build`, as Argo CD runs them with Helm enabled.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path as DiskPath;

use hydrant_diag::{Error, Result};
use hydrant_host::Path;
use hydrant_kustomize::FILE_NAMES;
use hydrant_render::{DIALECT, expand_variables};
use hydrant_yaml::Node;

use crate::scratch::Scratch;
use crate::{Answer, App, Arguments};

/// Changes to the top kustomization.
struct Edits {
    /// The arguments of each `kustomize edit`.
    commands: Vec<Vec<String>>,
    /// No command adds a list of patches.
    patches: Option<String>,
}

pub(crate) fn build(app: &App<'_>) -> Result<Answer> {
    let destination = app.destination;
    let mut arguments = Arguments::new(destination.parameters, &["build", "--enable-helm"]);
    arguments.pass("kustomize-load-restrictor", "load-restrictor");
    arguments.flag("helm-kube-version", destination.kube_version());
    arguments.flag("helm-api-versions", destination.api_versions());
    let edits = Edits::of(app, &mut arguments);
    let written = folders_with_charts(app, arguments.items("kustomize-components"));
    let words = arguments.finish()?;
    let build_in = |folder: &DiskPath| {
        app.answer((app.job)("kustomize")?.arguments(&words).folder(folder), &[])
    };
    if edits.is_empty() && written.is_empty() {
        return build_in(&app.disk_folder());
    }
    let mut copied = app.folder.clone();
    for folder in written {
        while !folder.starts_with(&copied) {
            copied = copied.parent();
        }
    }
    let scratch = Scratch::copying(app, copied.as_str())?;
    match edits.apply(app, scratch.app())? {
        Answer::Objects(_) => build_in(scratch.app()),
        refusal => Ok(refusal),
    }
}

/// The app's own kustomizations beside which Kustomize may unpack a chart. One that cannot be
/// read is left for the tool to report.
fn folders_with_charts(app: &App<'_>, components: Vec<String>) -> Vec<Path> {
    let host = app.destination.host;
    let mut pending: Vec<_> = components.iter().flat_map(|entry| app.folder.join(entry)).collect();
    pending.push(app.folder.clone());
    let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
    while let Some(folder) = pending.pop() {
        let is_new = |folder: &Path| seen.insert(folder.clone());
        let Some(folder) = host.resolve(&folder).ok().filter(is_new) else { continue };
        let content = FILE_NAMES.iter().find_map(|name| host.read(&folder.child(name)).ok());
        let fields = hydrant_yaml::parse_first(content.unwrap_or_default(), DIALECT, host.limits());
        for (field, value) in fields.unwrap_or_default().entries() {
            let entries = value.items().iter().filter_map(Node::text);
            pending.extend(entries.flat_map(|entry| folder.join(entry)));
            let field = field.to_ascii_lowercase();
            if field.starts_with("helmchart") || field == "generators" {
                found.push(folder.clone());
            }
            found.extend(value.get_str("chartHome").and_then(|home| folder.join(home).ok()));
        }
    }
    found
}

impl Edits {
    fn of(app: &App<'_>, arguments: &mut Arguments<'_>) -> Self {
        let expand = |text: &str| expand_variables(app.destination.host, text);
        let mut commands = Vec::new();
        let mut add = |command: &str, flags: Vec<&str>, values: Vec<String>| {
            if !values.is_empty() {
                let head = command.split(' ').chain(flags).chain(["--"]).map(str::to_owned);
                commands.push(head.chain(values).collect());
            }
        };
        for (command, parameter) in [
            ("set nameprefix", "kustomize-name-prefix"),
            ("set namesuffix", "kustomize-name-suffix"),
            ("set namespace", "kustomize-namespace"),
            ("set replicas", "kustomize-replicas"),
        ] {
            add(command, Vec::new(), arguments.items(parameter));
        }
        let images = arguments.items("kustomize-images");
        add("set image", Vec::new(), images.iter().map(|image| expand(image)).collect());

        let pairs = |entries: Vec<String>, expands: bool| {
            let pair = |(key, value): (&str, &str)| {
                format!("{key}:{}", if expands { expand(value) } else { value.to_owned() })
            };
            entries.iter().filter_map(|entry| entry.split_once('=')).map(pair).collect()
        };
        let label_flags = [
            ("kustomize-force-common-labels", "--force"),
            ("kustomize-label-without-selector", "--without-selector"),
            ("kustomize-label-include-templates", "--include-templates"),
        ];
        let flags = label_flags.into_iter().filter(|(parameter, _)| arguments.is_on(parameter));
        let flags = flags.map(|(_, flag)| flag).collect();
        add("add label", flags, pairs(arguments.items("kustomize-common-labels"), true));
        let force = arguments.is_on("kustomize-force-common-annotations").then_some("--force");
        let expands = arguments.is_on("kustomize-common-annotations-envsubst");
        let annotations = pairs(arguments.items("kustomize-common-annotations"), expands);
        add("add annotation", Vec::from_iter(force), annotations);

        let mut components = arguments.items("kustomize-components");
        if arguments.is_on("kustomize-ignore-missing-components") {
            components.retain(|component| app.disk_folder().join(component).exists());
        }
        add("add component", Vec::new(), components);
        Self { commands, patches: arguments.text("kustomize-patches") }
    }

    fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.patches.is_none()
    }

    /// Gives no objects, or the first refusal.
    fn apply(&self, app: &App<'_>, folder: &DiskPath) -> Result<Answer> {
        if !self.is_empty() {
            self.rewrite_file(app, folder)?;
        }
        for command in &self.commands {
            let job = (app.job)("kustomize")?.arguments(["edit"]).arguments(command).folder(folder);
            if let refusal @ Answer::Refusal(_) = app.answer(job, &[])? {
                return Ok(refusal);
            }
        }
        Ok(Answer::Objects(Vec::new()))
    }

    /// Appends the patches. The file is made anew, since a link would lead back to the repository.
    fn rewrite_file(&self, app: &App<'_>, folder: &DiskPath) -> Result<()> {
        let host = app.destination.host;
        for name in FILE_NAMES {
            let Some(content) = host.read_optional(&app.folder.child(name))? else { continue };
            let mut content = content.to_vec();
            if let Some(patches) = &self.patches {
                let mut kustomization =
                    hydrant_yaml::parse_first(&content, DIALECT, host.limits())?;
                let lists = [
                    kustomization.remove("patches").unwrap_or_default(),
                    hydrant_yaml::parse_first(patches, DIALECT, host.limits())?,
                ];
                kustomization
                    .insert("patches", Node::sequence(lists.iter().flat_map(Node::items).cloned()));
                content = hydrant_yaml::to_yaml(&kustomization, DIALECT).into_bytes();
            }
            let file = folder.join(name);
            fs::remove_file(&file).and_then(|()| fs::write(&file, content)).map_err(|cause| {
                Error::unavailable(format!("cannot edit a copy of {name}: {cause}"))
            })?;
        }
        Ok(())
    }
}
