//! The functions that Helm adds to Sprig's, or puts in their place.

mod durations;
pub(crate) mod encoding;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Deref;

use hydrant_diag::{Error, Result, Warning, bail};
use hydrant_gotemplate::{Context, Function, Library, Map, Str, Value, functions, sprig};
use memchr::memmem;

use crate::HelmVersion;

static OWN: &[Function] = functions! {
    "include" => include,
    "tpl" => tpl,
    "required" => required,
    "fail" => fail,
    "lookup" => lookup,
    "getHostByName" => |_name: &Str| "",
    "toYaml" => encoding::to_yaml,
    "mustToYaml" => encoding::must_to_yaml,
    "toYamlPretty" => encoding::to_yaml_pretty,
    "toJson" => encoding::to_json,
    "mustToJson" => encoding::must_to_json,
    "fromYaml" => encoding::from_yaml,
    "fromYamlArray" => encoding::from_yaml_array,
    "fromJson" => encoding::from_json,
    "fromJsonArray" => encoding::from_json_array,
};

const fn helm_4() -> Library {
    Library::new()
        .with_all(sprig::FUNCTIONS)
        .without("env")
        .without("expandenv")
        .with(sprig::TOML)
        .with(OWN)
}

const fn helm_3() -> Library {
    helm_4().without("mustToYaml").without("mustToToml")
}

static WITH_DURATIONS: Library = helm_4().with(durations::FUNCTIONS);
static HELM_4: Library = helm_4();
static HELM_3: Library = helm_3();
static WITHOUT_EXPONENTS: Library = helm_3().with(sprig::TOML_WITHOUT_EXPONENTS);

pub(crate) fn library(helm: HelmVersion) -> &'static Library {
    if helm.has_duration_functions() {
        &WITH_DURATIONS
    } else if helm.has_strict_encoders() {
        &HELM_4
    } else if helm.writes_toml_exponents() {
        &HELM_3
    } else {
        &WITHOUT_EXPONENTS
    }
}

fn include(context: &mut Context<'_>, name: &Str, data: &Value) -> Result<Str> {
    /// Helm refuses an include that is inside more than this many of the same name.
    const MOST_REENTRIES: usize = 1000;

    let running = &context.state::<Calls>()?.running_includes;
    let reentries = || running.borrow().iter().filter(|outer| *outer == name).count();
    if running.borrow().len() > MOST_REENTRIES && reentries() > MOST_REENTRIES {
        bail!("the template {name:?} includes itself more than {MOST_REENTRIES} times");
    }
    running.borrow_mut().push(name.clone());
    let output = context.execute(name, data);
    running.borrow_mut().pop();
    output
}

fn tpl(context: &mut Context<'_>, text: &Str, data: &Value) -> Result<Str> {
    context.execute_text(text, data).map(without_no_value)
}

/// Helm removes `<no value>` from the output as text, wherever it came from.
pub(crate) fn without_no_value<Text: Deref<Target = [u8]> + From<Vec<u8>>>(output: Text) -> Text {
    const NO_VALUE: &[u8] = b"<no value>";

    let (mut kept, mut start) = (Vec::new(), 0);
    for position in memmem::find_iter(&output, NO_VALUE) {
        kept.extend_from_slice(&output[start..position]);
        start = position + NO_VALUE.len();
    }
    if start == 0 {
        return output;
    }
    kept.extend_from_slice(&output[start..]);
    kept.into()
}

fn required(message: &Str, value: &Value) -> Result<Value> {
    let is_missing = value.is_nil() || value.as_string().is_some_and(|text| text.is_empty());
    if is_missing { fail(message) } else { Ok(value.clone()) }
}

fn fail(message: &Str) -> Result<Value> {
    Err(Error::new(message.to_str_lossy().trim()))
}

/// What Helm's functions remember during a render.
#[derive(Default)]
pub(crate) struct Calls {
    running_includes: RefCell<Vec<Str>>,
    looked_up_kinds: RefCell<BTreeSet<Str>>,
}

impl Calls {
    /// A warning for each kind that `lookup` was asked for since the last call.
    pub(crate) fn take_warnings(&self) -> impl Iterator<Item = Warning> {
        self.looked_up_kinds.take().into_iter().map(|kind| {
            Warning::new(format!("lookup finds no {kind}, since a render has no cluster"))
                .with_hint("give the chart what it looks for through its values")
        })
    }
}

fn lookup(context: &mut Context<'_>, _: &Str, kind: &Str, _: &Str, _: &Str) -> Result<Map> {
    context.state::<Calls>()?.looked_up_kinds.borrow_mut().insert(kind.clone());
    Ok(Map::new())
}
