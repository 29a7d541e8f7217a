//! `--out-dir`: a file for each object, among files that are not ours.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hydrant_argocd::App;
use hydrant_checkout::Checkout;
use hydrant_diag::{Error, Result, bail, error};
use hydrant_krm::Resource;
use hydrant_render::{AppType, DirectoryOptions, Engine, Rendered, Request};

use crate::format::Document;

/// Lists the files that are ours to replace or remove, one on each line after the header.
const INDEX: &str = ".hydrant-files";
const INDEX_HEADER: &str = "# hydrant out-dir v1";

/// A file has such a name until it is whole. No object's file starts with a dot.
const TEMPORARY_PREFIX: &str = ".hydrant-tmp-";

/// Leaves room for a counter and an extension in a file name of 255 bytes.
const LONGEST_STEM: usize = 200;

/// Refuses an output folder that the next render would read.
pub(crate) fn check_is_no_source(
    checkout: &Checkout,
    folder: &Path,
    request: &Request,
    rendered: &Rendered,
) -> Result<()> {
    let refuse = |reason: String| {
        Err(error!("--out-dir {} {reason}", folder.display())
            .with_hint("choose a folder outside the app"))
    };
    let mut sources = rendered.resources.iter().map(|resource| &resource.origin.file);
    if let Ok(inside) = checkout.path_of(folder)
        && let Some(source) = sources.find(|source| source.parent() == inside)
    {
        return refuse(format!("holds {source}, which the app reads"));
    }
    let is_in_app =
        |place: PathBuf| checkout.path_of(&place).is_ok_and(|at| at.starts_with(&request.app));
    if reads_every_folder(request, rendered.app_type)
        && nearest_existing(folder).is_some_and(is_in_app)
    {
        return refuse("is in the app, so the next render would read it".to_owned());
    }
    Ok(())
}

/// Like [`check_is_no_source`], for Applications, which may read anything in their folders.
pub(crate) fn check_is_outside(checkout: &Checkout, folder: &Path, apps: &[App]) -> Result<()> {
    let place = nearest_existing(folder).and_then(|place| checkout.path_of(&place).ok());
    let holds = |app: &&App| {
        app.paths.iter().any(|path| place.as_ref().is_some_and(|at| at.starts_with(path)))
    };
    match apps.iter().find(holds) {
        Some(app) => Err(error!("--out-dir {} is in the app {}", folder.display(), app.name)
            .with_hint("choose a folder outside the app")),
        None => Ok(()),
    }
}

fn reads_every_folder(request: &Request, app_type: AppType) -> bool {
    let DirectoryOptions { recurses, include, exclude, .. } = &request.options.directory;
    app_type.engine == Engine::Kpt || (*recurses && include.is_none() && exclude.is_none())
}

fn nearest_existing(folder: &Path) -> Option<PathBuf> {
    std::path::absolute(folder).ok()?.ancestors().find_map(|above| above.canonicalize().ok())
}

pub(crate) fn write(
    folder: &Path,
    resources: &[Resource],
    documents: &[Document],
    extension: &str,
) -> Result<()> {
    let names = file_names(resources, extension);
    let (before, now) = (read_index(folder)?, names.iter().cloned().collect::<BTreeSet<_>>());
    let is_there = |name: &&String| folder.join(name).symlink_metadata().is_ok();
    if let Some(name) = now.difference(&before).find(is_there) {
        bail!("{} was not written by Hydrant, so it is not replaced", folder.join(name).display());
    }

    fs::create_dir_all(folder).map_err(|cause| failed(folder, cause))?;
    // Two runs take turns where the file system allows, or one would remove the other's work.
    let _lock = File::open(folder).inspect(|folder| _ = folder.lock());
    remove_temporary_files(folder).map_err(|cause| failed(folder, cause))?;
    // The index is widened first, so that a run that is cut short loses track of no file.
    write_index(folder, before.union(&now))?;
    for ((name, resource), document) in names.iter().zip(resources).zip(documents) {
        let mode = if resource.kind() == "Secret" { 0o600 } else { 0o666 };
        replace(folder, name, [&document.concat()[..], b"\n"].concat(), mode)?;
    }
    for stale in before.difference(&now).filter(is_there) {
        let stale = folder.join(stale);
        fs::remove_file(&stale).map_err(|cause| failed(&stale, cause))?;
    }
    write_index(folder, now.iter())
}

/// Removes what an interrupted run left, which may hold a Secret.
fn remove_temporary_files(folder: &Path) -> io::Result<()> {
    let has_index = folder.join(INDEX).exists();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if entry.file_type()?.is_file()
            && (name.starts_with(TEMPORARY_PREFIX)
                || (has_index && is_of_first_release(&name, &path)))
        {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

/// Release 0.1.0 used names such as `.tmpA1b2C3`. Other programs do too, so the content decides.
fn is_of_first_release(name: &str, path: &Path) -> bool {
    let is_random =
        |rest: &str| rest.len() == 6 && rest.chars().all(|it| it.is_ascii_alphanumeric());
    let is_ours = |text: String| text.starts_with(INDEX_HEADER) || text.contains("apiVersion");
    name.strip_prefix(".tmp").is_some_and(is_random)
        && fs::read(path).is_ok_and(|bytes| is_ours(String::from_utf8_lossy(&bytes).into()))
}

/// `namespace_kind_name`, with a counter where two objects would share a file.
fn file_names(resources: &[Resource], extension: &str) -> Vec<String> {
    let mut taken = BTreeSet::new();
    let name_of = |resource: &Resource| {
        let parts = [resource.namespace(), resource.kind(), resource.name()];
        let stem: String = (parts.join("_").trim_matches('_').chars().take(LONGEST_STEM))
            .map(|character| character.to_ascii_lowercase())
            .map(|character| if is_portable(character) { character } else { '-' })
            .collect();
        let stem = stem.trim_start_matches('.');
        let (mut name, mut count) = (format!("{stem}.{extension}"), 1);
        while !taken.insert(name.clone()) {
            count += 1;
            name = format!("{stem}_{count}.{extension}");
        }
        name
    };
    resources.iter().map(name_of).collect()
}

fn is_portable(character: char) -> bool {
    matches!(character, 'a'..='z' | '0'..='9' | '.' | '_' | '-')
}

fn read_index(folder: &Path) -> Result<BTreeSet<String>> {
    let file = folder.join(INDEX);
    let text = match fs::read_to_string(&file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(BTreeSet::new()),
        read => read.map_err(|cause| failed(&file, cause))?,
    };
    let mut lines = text.lines();
    let has_header = lines.next() == Some(INDEX_HEADER);
    let names: BTreeSet<_> = lines.filter(|line| !line.is_empty()).map(str::to_owned).collect();
    if !has_header || !names.iter().all(|name| name.chars().all(is_portable)) {
        let error = error!("is damaged, or from a later Hydrant").in_file(file.display());
        return Err(error.with_hint("restore it, or remove it and the files that it lists"));
    }
    Ok(names)
}

fn write_index<'a>(folder: &Path, names: impl Iterator<Item = &'a String>) -> Result<()> {
    let text = names.fold(format!("{INDEX_HEADER}\n"), |text, name| text + name + "\n");
    replace(folder, INDEX, &text, 0o666)
}

/// Writes by a rename, so that no reader sees half a file and no link is written through.
fn replace(folder: &Path, name: &str, content: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    let target = folder.join(name);
    let write = || {
        let mut builder = tempfile::Builder::new();
        builder.prefix(TEMPORARY_PREFIX).permissions(Permissions::from_mode(mode));
        let mut file = builder.tempfile_in(folder)?;
        file.write_all(content.as_ref())?;
        file.persist(&target).map(drop).map_err(|refused| refused.error)
    };
    write().map_err(|cause| failed(&target, cause))
}

fn failed(path: &Path, cause: io::Error) -> Error {
    Error::unavailable(cause.to_string()).in_file(path.display())
}
