//! The files of `crds/`, which are not templates.

use bytes::Bytes;
use hydrant_diag::{Result, ResultExt};
use hydrant_gostd::path::ext;
use hydrant_host::{Host, Path};
use hydrant_krm::{Resource, note_inclusion, resources_of};
use hydrant_provenance::{Cause, Shape};
use hydrant_yaml::Reader;

use super::depends_on_final_space;
use crate::chart::{CHART_FILE, File};
use crate::values::Instance;

/// The CRDs of the chart in the folder `top`, and of its subcharts. `ends_output` says that no
/// manifest follows them.
pub(super) fn collect(
    host: &dyn Host,
    root: &Instance<'_>,
    top: &Path,
    reader: &Reader,
    ends_output: bool,
) -> Result<Vec<Resource>> {
    let (mut files, mut resources) = (Vec::new(), Vec::new());
    find_crds(host, root, top, &mut files)?;
    for (index, (file, text, folder)) in files.iter().enumerate() {
        let mut crds =
            read_crds(reader, &file.path, text, ends_output && index + 1 == files.len())?;
        note_inclusion(&mut crds, &folder.child(CHART_FILE));
        for crd in crds.iter_mut().take_while(|_| host.tracker().is_some()) {
            let name = folder.child(&file.name).relative_to(top).unwrap_or_default().to_owned();
            crd.record(&Cause::new("defined", crd.written(), Shape::ChartFile(name)));
        }
        resources.extend(crds);
    }
    Ok(resources)
}

pub(super) fn find_crds<'a>(
    host: &dyn Host,
    instance: &Instance<'a>,
    folder: &Path,
    found: &mut Vec<(&'a File, &'a Bytes, Path)>,
) -> Result<()> {
    for (file, text) in instance.chart.files(host)? {
        let is_manifest = [".yaml", ".yml", ".json"]
            .iter()
            .any(|known| ext(&file.name).eq_ignore_ascii_case(known));
        if is_manifest && file.name.starts_with("crds/") {
            found.push((file, text, folder.clone()));
        }
    }
    instance.subcharts.iter().try_for_each(|subchart| {
        find_crds(host, subchart, &folder.child("charts").child(subchart.name), found)
    })
}

/// Helm prints these files as they are, each with a line break after it.
fn read_crds(reader: &Reader, file: &Path, text: &Bytes, is_last: bool) -> Result<Vec<Resource>> {
    let documents = if text.ends_with(b"\n") && !depends_on_final_space(text) {
        reader.all_sharing(text)
    } else {
        let text = hydrant_yaml::decode_text(text).in_file(file)?;
        let text = if is_last { text.trim_end() } else { &text };
        reader.all([text, "\n"].concat())
    };
    resources_of(documents.in_file(file)?, file)
}
