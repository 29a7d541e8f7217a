//! Objects and patches that are written as text inside a kustomization.

use hydrant_diag::{Error, Result};
use hydrant_krm::{Origin, Resource, read_resources};

use crate::folder::Folder;

/// The objects in an entry that may be either their text or a path; `None` for a path.
pub(crate) fn inline_resources(
    entry: &str,
    place: &Origin,
    folder: &Folder<'_>,
) -> Result<Option<Vec<Resource>>> {
    match read_resources(entry.as_bytes(), &place.file, folder.limits()) {
        Ok(mut resources) => {
            resources.iter_mut().for_each(|resource| resource.origin = place.clone());
            Ok(Some(resources))
        }
        Err(error) if entry.trim().contains('\n') => Err(in_inline_text(&error, place)),
        Err(_) => Ok(None),
    }
}

/// An error in text inside a kustomization counts its lines from that text's start.
pub(crate) fn in_inline_text(error: &Error, place: &Origin) -> Error {
    let line = error.line().map(|line| format!("line {line} of the text: ")).unwrap_or_default();
    place.locate(Error::of_kind(error.kind(), format!("{line}{}", error.message())))
}
