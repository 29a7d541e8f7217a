//! One walk that finds the folders that an engine takes, and the files that mention Applications.

use std::collections::{BTreeMap, BTreeSet};

use hydrant_diag::{Limit, Result, ResultExt};
use hydrant_host::{Host, Kind, Path, plain_manifests};
use hydrant_krm::{Resource, resources_of};
use hydrant_render::{AppType, Engine, Options};
use hydrant_yaml::ARGO_CD;

use super::uses::Uses;
use crate::is_declaration;

const MANIFESTS: [&str; 3] = [".yaml", ".yml", ".json"];
const TEMPLATES: [&str; 3] = [".tpl", ".gotmpl", ".k"];

pub(super) struct Survey<'a> {
    host: &'a dyn Host,
    /// The folders with an engine's file or manifests, unless they are inside a chart or a package.
    pub(super) folders: BTreeMap<Path, Found>,
    /// The Applications and ApplicationSets that files hold as they stand.
    pub(super) declarations: BTreeMap<Path, Result<Vec<Resource>>>,
    /// Templates and values files from which a render may make Applications.
    declaring_files: BTreeSet<Path>,
    jsonnet_files: BTreeSet<Path>,
    /// Some Jsonnet code names the kind Application, and any Jsonnet file may import that code.
    has_declaring_jsonnet: bool,
    visited: BTreeSet<Path>,
}

pub(super) struct Found {
    pub(super) app_type: AppType,
    pub(super) uses: Uses,
}

/// What a folder is a part of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Nothing,
    /// A chart, a package or a module.
    Whole,
    Templates,
}

impl<'a> Survey<'a> {
    pub(super) fn of(host: &'a dyn Host, top: &Path) -> Result<Self> {
        let mut survey = Self {
            host,
            folders: BTreeMap::new(),
            declarations: BTreeMap::new(),
            declaring_files: BTreeSet::new(),
            jsonnet_files: BTreeSet::new(),
            has_declaring_jsonnet: false,
            visited: BTreeSet::new(),
        };
        survey.add(top)?;
        Ok(survey)
    }

    /// Surveys a folder or a file, unless the walk has been there.
    pub(super) fn add(&mut self, top: &Path) -> Result<()> {
        match self.host.kind(top)? {
            Some(Kind::File) if self.declarations.contains_key(top) => {}
            Some(Kind::File) => drop(self.scan(top, Within::Nothing)),
            _ => self.visit(top, Within::Nothing, 0)?,
        }
        Ok(())
    }

    pub(super) fn folders_below(&self, top: &Path) -> impl Iterator<Item = (&Path, &Found)> {
        let paths = below(top, self.folders.range(top..).map(|(path, _)| path));
        paths.map(|path| (path, &self.folders[path]))
    }

    /// The files of Applications at or below `top`.
    pub(super) fn files_below(&self, top: &Path) -> impl Iterator<Item = &Path> {
        below(top, self.declarations.range(top..).map(|(file, _)| file))
    }

    fn visit(&mut self, folder: &Path, within: Within, depth: u64) -> Result<()> {
        if !self.visited.insert(folder.clone()) {
            return Ok(());
        }
        self.host.limits().check(Limit::SourceDepth, depth).in_file(folder)?;
        self.host.budget().check_deadline()?;
        let entries = self.host.list(folder)?;
        let app_type = match within {
            Within::Nothing => Some(AppType::of(self.host, folder, &Options::default())?),
            _ => None,
        };
        let engine = app_type.map(|app_type| app_type.engine);
        let is_whole = matches!(engine, Some(Engine::Helm | Engine::Kpt | Engine::Kcl));
        let has_chart = entries.iter().any(|entry| entry.name == "Chart.yaml");

        let mut has_manifests = false;
        for entry in entries.iter().filter(|entry| !is_passed_over(&entry.name)) {
            let path = folder.child(&entry.name);
            if entry.kind != Kind::Folder {
                has_manifests |= self.scan(&path, within);
                continue;
            }
            let within = match within {
                _ if has_chart && entry.name == "templates" => Within::Templates,
                Within::Nothing if is_whole => Within::Whole,
                within => within,
            };
            if let Err(error) = self.visit(&path, within, depth + 1) {
                self.host.budget().check_deadline()?;
                self.declarations.insert(path, Err(error));
            }
        }
        if let Some(app_type) =
            app_type.filter(|app_type| has_manifests || app_type.engine != Engine::Directory)
        {
            let mut uses = Uses::of(self.host, folder, app_type.engine);
            for path in uses.paths.iter_mut().chain(&mut uses.resources) {
                *path = self.followed(path);
            }
            self.folders.insert(folder.clone(), Found { app_type, uses });
        }
        Ok(())
    }

    fn followed(&self, path: &Path) -> Path {
        if self.visited.contains(path) {
            return path.clone();
        }
        self.host.resolve(path).unwrap_or_else(|_| path.clone())
    }

    /// Notes what `file` says of Applications, and tells whether it looks like a manifest.
    fn scan(&mut self, file: &Path, within: Within) -> bool {
        let ends = |endings: [&str; 3]| endings.iter().any(|ending| file.name().ends_with(ending));
        if !ends(MANIFESTS) && !ends(TEMPLATES) {
            return self.scan_jsonnet(file);
        }
        let Ok(content) = self.host.read(file) else { return false };
        let Ok(text) = hydrant_yaml::decode_text(&content) else { return false };
        let is_plain = ends(MANIFESTS) && within != Within::Templates;
        let names_kind = names_application(&text);
        if names_kind && is_plain {
            match self.declarations_in(file, &text) {
                Ok(none) if none.is_empty() => {}
                Err(_) if !has_field(&text, "kind") => {}
                found => {
                    self.declarations.insert(file.clone(), found);
                    return true;
                }
            }
        }
        if names_kind || names_repository(&text) {
            self.declaring_files.insert(file.clone());
        }
        ends(MANIFESTS)
            && ["apiVersion", "kind", "metadata"].iter().all(|key| has_field(&text, key))
    }

    /// Tells whether `file` is one that Argo CD evaluates.
    fn scan_jsonnet(&mut self, file: &Path) -> bool {
        let is_evaluated = file.name().ends_with(".jsonnet");
        if !self.has_declaring_jsonnet && (is_evaluated || file.name().ends_with(".libsonnet")) {
            let content = self.host.read(file).unwrap_or_default();
            self.has_declaring_jsonnet = names_application(&String::from_utf8_lossy(&content));
        }
        self.jsonnet_files.extend(is_evaluated.then(|| file.clone()));
        is_evaluated
    }

    fn declarations_in(&self, file: &Path, text: &str) -> Result<Vec<Resource>> {
        let mut documents =
            hydrant_yaml::parse_all(text, ARGO_CD, self.host.limits()).in_file(file)?;
        documents.retain(hydrant_yaml::Node::is_mapping);
        let mut objects = resources_of(documents, file)?;
        objects.retain(is_declaration);
        Ok(objects)
    }

    /// The plain text of `file`'s declarations, if SOPS encrypted them. The walk needs no key.
    pub(super) fn decrypted_declarations(&self, file: &Path) -> Result<Vec<Resource>> {
        let content = plain_manifests(self.host, file, self.host.read(file)?)?;
        self.declarations_in(file, &hydrant_yaml::decode_text(&content).in_file(file)?)
    }

    /// `starts`, and all that they use. What the walk left out is surveyed on the way.
    pub(super) fn reach(&mut self, starts: Vec<Path>) -> BTreeSet<Path> {
        let mut pending: Vec<_> = starts.iter().map(|path| self.followed(path)).collect();
        let mut reached = BTreeSet::new();
        while let Some(path) = pending.pop() {
            if !reached.insert(path.clone()) {
                continue;
            }
            let is_known = self.visited.contains(&path)
                || (self.visited.contains(&path.parent()) && !is_passed_over(path.name()));
            if !is_known {
                // The app's render reports a path that cannot be read.
                match self.host.kind(&path) {
                    Ok(Some(Kind::Folder)) => drop(self.visit(&path, Within::Nothing, 0)),
                    Ok(Some(_)) => drop(self.scan(&path, Within::Nothing)),
                    _ => {}
                }
            }
            pending.extend(
                self.folders.get(&path).into_iter().flat_map(|found| &found.uses.paths).cloned(),
            );
        }
        reached
    }

    /// Whether a render that reads `path` may give Applications. A kustomization reads only
    /// what it names, and a chart none of the manifests that lie beside its templates.
    pub(super) fn may_declare(&self, path: &Path) -> bool {
        let engine = self.folders.get(path).map(|found| found.app_type.engine);
        let has_declaring_file =
            || below(path, self.declaring_files.range(path..)).next().is_some();
        match engine {
            Some(Engine::Kustomize) => false,
            Some(Engine::Helm) => has_declaring_file(),
            _ => {
                self.files_below(path).next().is_some()
                    || (engine != Some(Engine::Directory) && has_declaring_file())
                    || (self.has_declaring_jsonnet
                        && below(path, self.jsonnet_files.range(path..)).next().is_some())
            }
        }
    }

    /// Whether the files of `folder` itself may give Applications, and only its Jsonnet ones.
    pub(super) fn declares_in_jsonnet(&self, folder: &Path) -> bool {
        let is_own = |file: &Path| file.parent() == *folder;
        self.has_declaring_jsonnet
            && below(folder, self.jsonnet_files.range(folder..)).any(is_own)
            && !self.files_below(folder).any(is_own)
    }

    /// The folders of plain manifests at or below `top`.
    pub(super) fn plain_folders(&self, top: &Path) -> Vec<Path> {
        let all = self.folders_below(top);
        let plain = all.filter(|(_, found)| found.app_type.engine == Engine::Directory);
        plain.map(|(path, _)| path.clone()).collect()
    }
}

/// The paths of `sorted` that are at or below `top`. `sorted` must start at `top`.
fn below<'p>(top: &Path, sorted: impl Iterator<Item = &'p Path>) -> impl Iterator<Item = &'p Path> {
    let near = sorted.take_while(|path| {
        path.source() == top.source() && path.as_str().starts_with(top.as_str())
    });
    near.filter(|path| path.starts_with(top))
}

fn is_passed_over(name: &str) -> bool {
    (name.starts_with('.') && name != ".argocd") || name == "node_modules"
}

/// Whether a document has `key` at its top, in YAML's block style, or anywhere in a braced one.
fn has_field(text: &str, key: &str) -> bool {
    let is_braced = |start: &str| start.starts_with('{') && !start.starts_with("{{");
    let in_braces = text.split("---").map(str::trim_start).any(is_braced);
    if in_braces || text.trim_start().starts_with('{') {
        return text.contains(&format!("{key}:")) || text.contains(&format!("\"{key}\":"));
    }
    let starts_line = |place: usize| place == 0 || text.as_bytes()[place - 1] == b'\n';
    text.match_indices(key)
        .any(|(place, _)| starts_line(place) && text[place + key.len()..].starts_with(':'))
}

fn names_application(text: &str) -> bool {
    text.contains("argoproj.io/v1alpha1")
        && text.match_indices("Application").any(|(place, _)| {
            let before = text[..place].trim_end_matches([' ', '"', '\'', ':', '=']);
            before.ends_with("kind")
        })
}

/// Whether `text` gives `repoURL` a value, as the values of a chart of Applications do.
fn names_repository(text: &str) -> bool {
    let gives_value = |line: &str| {
        let value = line.trim_start_matches([' ', '-']).strip_prefix("repoURL:");
        value.is_some_and(|value| !value.trim().is_empty())
    };
    text.contains("repoURL:") && text.lines().any(gives_value)
}
