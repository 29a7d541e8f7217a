//! Apps with the Applications that they give, each rendered once however often it is reached.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hydrant_diag::{Error, Limit, Result};
use hydrant_host::{Host, Path, has_sops_metadata};
use hydrant_krm::Resource;

use super::Set;
use super::survey::Survey;
use crate::source::{Source, SourceHost};
use crate::{App, Declared, Settings, is_declaration, set};

/// An app, as one declaration gives it.
#[derive(Clone)]
pub(super) struct Mention {
    pub(super) member: usize,
    pub(super) declared: Option<Declared>,
}

/// What a file or a render declares.
#[derive(Default)]
pub(super) struct Given {
    pub(super) mentions: Vec<Mention>,
    pub(super) sets: Vec<Set>,
}

/// One definition. Equal Applications of several roots share it, and are still several apps.
pub(super) struct Member {
    pub(super) app: App,
    /// The files and folders that the app is known to read.
    pub(super) reach: BTreeSet<Path>,
    /// The app's child Applications, or why they are not known.
    pub(super) children: Result<Given>,
    /// The app has a remote base, and was not rendered to see whether that gives Applications.
    pub(super) is_unsearched: bool,
    /// The app has a source in another repository, which could not be fetched.
    pub(super) is_out_of_reach: bool,
    /// A source of the app, or a generator of its ApplicationSet, is in the repository at hand.
    pub(super) reads_here: bool,
}

pub(super) struct Family<'a> {
    pub(super) host: &'a dyn Host,
    shared: &'a Settings,
    /// The settings of the declared root whose apps are being added.
    own: Option<Arc<Settings>>,
    pub(super) survey: Survey<'a>,
    pub(super) members: Vec<Member>,
    /// The members that have the current settings, by their name and their sources.
    known: BTreeMap<(String, String), Vec<usize>>,
}

impl<'a> Family<'a> {
    pub(super) fn new(host: &'a dyn Host, shared: &'a Settings, survey: Survey<'a>) -> Self {
        Self { host, shared, own: None, survey, members: Vec::new(), known: BTreeMap::new() }
    }

    /// Gives the apps that are added from now on these settings, or else the shared ones.
    pub(super) fn enter(&mut self, settings: Option<Arc<Settings>>) {
        self.own = settings;
        self.known.clear();
    }

    fn settings(&self) -> &Settings {
        self.own.as_deref().unwrap_or(self.shared)
    }

    /// Adds the apps that `file` declares. One that cannot be read counts as a broken app.
    pub(super) fn add_file(&mut self, file: &Path) -> Given {
        match self.survey.declarations[file].clone() {
            Ok(objects) if objects.iter().any(|object| has_sops_metadata(&object.node)) => {
                match self.survey.decrypted_declarations(file) {
                    Ok(plain) => self.add_declared(&plain, None, 0),
                    Err(error) => self.add_locked(&objects, &error),
                }
            }
            Ok(objects) => self.add_declared(&objects, None, 0),
            Err(error) => self.add(App::of_unreadable(file, error), 0, false).into(),
        }
    }

    /// Apps that no key opens keep their names and folders, and fail rather than use ciphertext.
    fn add_locked(&mut self, objects: &[Resource], error: &Error) -> Given {
        let mut given = Given::default();
        for object in objects {
            for mut app in App::declared_in(self.host, object, self.settings()) {
                app.definition = Err(error.clone());
                given.mentions.push(self.add(app, 0, false));
            }
        }
        given
    }

    /// A root's source is there to give Applications, whether or not its files say so.
    pub(super) fn add_source_of_root(&mut self, application: &Resource) -> Given {
        let mut given = Given::default();
        for app in App::declared_in(self.host, application, self.settings()) {
            let mention = self.add(app, 0, false);
            self.members[mention.member].is_unsearched = false;
            self.members[mention.member].children = self.children(mention.member, 0);
            given.mentions.push(mention);
        }
        given
    }

    pub(super) fn add_declared(
        &mut self,
        objects: &[Resource],
        parent: Option<&str>,
        depth: u64,
    ) -> Given {
        let mut given = Given::default();
        for object in objects.iter().filter(|object| is_declaration(object)) {
            let is_set = object.kind() == "ApplicationSet";
            given.sets.extend(is_set.then(|| Set {
                name: object.name().to_owned(),
                file: object.origin.file.clone(),
                parent: None,
                deletes_applications: set::deletes_applications(object),
                object: object.clone().into(),
                settings: self.own.clone(),
            }));
            let generates_here = is_set && set::reads_here(&object.node, self.settings());
            for mut app in App::declared_in(self.host, object, self.settings()) {
                if let Some(declared) = &mut app.declared {
                    declared.parent = parent.map(str::to_owned);
                }
                let mention = self.add(app, depth, true);
                self.members[mention.member].reads_here |= generates_here;
                given.mentions.push(mention);
            }
        }
        given
    }

    /// An app that is known already is not followed again, which ends each cycle.
    pub(super) fn add(&mut self, app: App, depth: u64, is_followed: bool) -> Mention {
        let app = app.under(self.own.as_ref());
        let declared = app.declared.clone();
        let sources = app.application().map_or(&[][..], |application| &application.sources);
        let fingerprint = (app.name.clone(), sources.iter().map(Source::fingerprint).collect());
        let alike = self.known.entry(fingerprint).or_default();
        // Two apps that are broken in the same way may still differ.
        let is_same = |known: &App| {
            known.has_same_definition(&app)
                && known.definition.as_ref().err() == app.definition.as_ref().err()
                && (&known.identity.namespace, known.deletion)
                    == (&app.identity.namespace, app.deletion)
        };
        if let Some(&member) = alike.iter().find(|&&one| is_same(&self.members[one].app)) {
            return Mention { member, declared };
        }
        let member = self.members.len();
        alike.push(member);

        let (mut starts, mut is_out_of_reach) = (app.paths.clone(), false);
        for named in app.application().iter().flat_map(|it| it.named_paths(self.host)) {
            match named {
                Ok(paths) => starts.extend(paths),
                Err(_) => is_out_of_reach = true,
            }
        }
        let recursing = sources.iter().filter(|source| source.recurses());
        let recursed = Vec::from_iter(recursing.filter_map(|source| source.folder()));
        let mut reach = self.survey.reach(starts);
        let mut found = reach.iter().filter_map(|path| self.survey.folders.get(path));
        let has_remote_base = found.any(|found| found.uses.has_remote_base);
        let may_declare = (has_remote_base && self.settings().searches_remote_bases)
            || sources.iter().any(|source| source.mentions_applications())
            || reach.iter().any(|path| self.survey.may_declare(path));
        reach.extend(recursed.into_iter().flat_map(|folder| self.survey.plain_folders(folder)));
        self.members.push(Member {
            reads_here: app.application().is_some() && app.reads_this_repository(),
            app,
            reach,
            children: Ok(Given::default()),
            is_unsearched: has_remote_base && !may_declare,
            is_out_of_reach,
        });
        if is_followed && may_declare {
            self.members[member].children = self.children(member, depth);
        }
        Mention { member, declared }
    }

    fn children(&mut self, member: usize, depth: u64) -> Result<Given> {
        self.host.limits().check(Limit::SourceDepth, depth)?;
        self.host.limits().check(Limit::Applications, self.members.len() as u64)?;
        let app = &self.members[member].app;
        let mut objects = app.render(&SourceHost::quiet(self.host), self.shared)?;
        objects.retain(is_declaration);
        let namespace = app.destination().map_or("", |(_, namespace)| namespace);
        for object in
            objects.iter_mut().filter(|it| it.namespace().is_empty() && !namespace.is_empty())
        {
            object.set_namespace(namespace);
        }
        let parent = app.name.clone();
        Ok(self.add_declared(&objects, Some(&parent), depth + 1))
    }

    /// `first`, and every mention that follows from them. Each app's children come once.
    pub(super) fn descent(&self, first: &[Mention]) -> Vec<Mention> {
        let (mut all, mut followed, mut next) = (first.to_vec(), BTreeSet::new(), 0);
        while let Some(&Mention { member, .. }) = all.get(next) {
            if followed.insert(member) {
                all.extend(self.members[member].child_mentions().iter().cloned());
            }
            next += 1;
        }
        all
    }
}

impl Member {
    pub(super) fn child_mentions(&self) -> &[Mention] {
        self.children.as_ref().map_or(&[], |given| &given.mentions)
    }
}

impl From<Mention> for Given {
    fn from(mention: Mention) -> Self {
        Self { mentions: vec![mention], sets: Vec::new() }
    }
}
