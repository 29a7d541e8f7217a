//! Validation by every dialect of JSON Schema, with the Rust edition of the library that Helm uses.

use boon::{CompileError, Compiler, ErrorKind, Schemas, UrlLoader, ValidationError};
use hydrant_diag::{Error, Limit, Result, ResultExt, error};
use hydrant_host::{Host, Remote, without_secrets};
use serde_json::Value as Json;

use super::go_dialect::{self, Translator};
use super::parse;
use crate::HelmVersion;

const SCHEMA_URL: &str = "file:///values.schema.json";
const MOST_FAULTS: usize = 8;
const SKIP_HINT: &str = "the parameter helm-skip-schema-validation turns the check off";

/// Reads no file and no URL. A loader cannot borrow the host, so [`validate`] does the fetching.
struct NoLoader(HelmVersion);

impl UrlLoader for NoLoader {
    fn load(&self, url: &str) -> Result<Json, Box<dyn std::error::Error>> {
        if self.0.ignores_urn_references() && url.starts_with("urn:") {
            return Ok(Json::Bool(true));
        }
        Err("not loaded".into())
    }
}

/// `section` is the dotted path of `values` among the release's values.
pub(super) fn validate(
    host: &dyn Host,
    mut schema: Json,
    values: &Json,
    section: &str,
    helm: HelmVersion,
) -> Result<()> {
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    compiler.use_loader(Box::new(NoLoader(helm)));
    go_dialect::register_formats(&mut compiler);
    let mut translator = Translator::new(values);
    translator.translate(&mut schema);
    go_dialect::remove_refused_id(&mut schema);
    compiler.add_resource(SCHEMA_URL, schema).map_err(unusable)?;
    let mut fetched = 0;
    let index = loop {
        let url = match compiler.compile(SCHEMA_URL, &mut schemas) {
            Err(CompileError::LoadUrlError { url, .. }) if is_remote(&url) => url,
            compiled => break compiled.map_err(unusable)?,
        };
        if !helm.loads_remote_schemas() {
            let url = without_secrets(&url);
            return Err(error!(
                "the schema refers to {url}, and Helm {helm} loads no other schema"
            )
            .with_hint(SKIP_HINT));
        }
        fetched += 1;
        host.limits().check(Limit::SourceDepth, fetched).context("the schema's references")?;
        let mut document = fetch(host, &url).map_err(|error| error.with_hint(SKIP_HINT))?;
        translator.translate(&mut document);
        compiler.add_resource(&url, document).map_err(unusable)?;
    };
    match schemas.validate(values, index) {
        Err(failure) if !go_dialect::is_rounding_error(&failure) => {
            let faults = faults(&failure, section, Some(&translator));
            Err(error!("the values do not meet the schema: {faults}"))
        }
        _ => Ok(()),
    }
}

fn is_remote(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

fn fetch(host: &dyn Host, url: &str) -> Result<Json> {
    let content = host.read(&host.fetch(&Remote::File { url: url.to_owned() })?)?;
    parse(host, &content).context(without_secrets(url))
}

fn unusable(failure: CompileError) -> Error {
    let error = match failure {
        CompileError::LoadUrlError { url, .. } | CompileError::UnsupportedUrlScheme { url } => {
            Error::unsupported(format!("the schema refers to {url}, which Hydrant does not load"))
        }
        CompileError::ValidationError { src, .. } => {
            error!("the schema is not valid: {}", faults(&src, "", None))
        }
        // The validator reports a pattern that is too large for it as a bug.
        CompileError::Bug(cause) => error!("the schema cannot be used: {cause}"),
        other => error!("the schema is not valid: {other}"),
    };
    error.with_hint(SKIP_HINT)
}

/// The innermost causes, in one line.
fn faults(
    failure: &ValidationError<'_, '_>,
    section: &str,
    translator: Option<&Translator>,
) -> String {
    let (mut pending, mut faults) = (vec![failure], Vec::new());
    while let Some(failure) = pending.pop() {
        pending.extend(&failure.causes);
        if failure.causes.is_empty() {
            let path = format!("{section}{}", failure.instance_location).replace('/', ".");
            let path = hydrant_krm::unescape_pointer(path.trim_start_matches('.'));
            let separator = if path.is_empty() { "" } else { ": " };
            faults.push(format!("{path}{separator}{}", describe(&failure.kind, translator)));
        }
    }
    faults.sort();
    faults.dedup();
    let hidden = faults.len().saturating_sub(MOST_FAULTS);
    faults.truncate(MOST_FAULTS);
    faults.extend((hidden > 0).then(|| format!("and {hidden} more")));
    faults.join("; ")
}

/// Describes a failure without quoting the value, which may be a secret.
fn describe(kind: &ErrorKind<'_, '_>, translator: Option<&Translator>) -> String {
    match kind {
        ErrorKind::Format { want, .. } => format!("is not a valid {want}"),
        ErrorKind::Pattern { want, .. } => {
            let written = translator.map_or(*want, |translator| translator.as_written(want));
            format!("does not match the pattern {written}")
        }
        ErrorKind::Minimum { want, .. } => format!("must be at least {want}"),
        ErrorKind::Maximum { want, .. } => format!("must be at most {want}"),
        ErrorKind::ExclusiveMinimum { want, .. } => format!("must be more than {want}"),
        ErrorKind::ExclusiveMaximum { want, .. } => format!("must be less than {want}"),
        ErrorKind::MultipleOf { want, .. } => format!("must be a multiple of {want}"),
        ErrorKind::FalseSchema => "is not allowed".to_owned(),
        other => other.to_string(),
    }
}
