//! The functions that Helm adds to Sprig's, or puts in their place.

use std::cell::RefCell;
use std::collections::BTreeSet;

use hydrant_diag::{Error, ErrorKind, Result, Warning, bail};
use hydrant_gotemplate::{
    Context, Function, JsonStyle, Library, List, Map, Numbers, Str, Value, functions, sprig,
};
use hydrant_yaml::{Dialect, Layout};
use memchr::memmem;

use crate::HelmVersion;
use crate::values::parse_json;

const OWN: &[Function] = functions! {
    "include" => include,
    "tpl" => tpl,
    "required" => required,
    "fail" => fail,
    "lookup" => lookup,
    "getHostByName" => |_name: &Str| "",
    "toYaml" => to_yaml,
    "mustToYaml" => must_to_yaml,
    "toYamlPretty" => to_yaml_pretty,
    "toJson" => to_json,
    "mustToJson" => must_to_json,
    "fromYaml" => from_yaml,
    "fromYamlArray" => from_yaml_array,
    "fromJson" => from_json,
    "fromJsonArray" => from_json_array,
};

const fn all() -> Library {
    Library::new()
        .with_all(sprig::FUNCTIONS)
        .without("env")
        .without("expandenv")
        .with(sprig::TOML)
        .with(OWN)
}

static ALL: Library = all();
static OLDER: Library =
    all().without("mustToYaml").without("mustToToml").with(sprig::TOML_WITHOUT_EXPONENTS);

pub(crate) fn library(helm: HelmVersion) -> &'static Library {
    if helm.has_newer_encoders() { &ALL } else { &OLDER }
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

/// Helm removes these words as text, wherever they came from.
pub(crate) fn without_no_value(output: Str) -> Str {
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

/// Helm hides these functions' failures. A limit is Hydrant's own, and still stops the render.
fn recover<T>(result: Result<T>, substitute: impl FnOnce(Error) -> T) -> Result<T> {
    match result {
        Err(error) if error.kind() != ErrorKind::Limit => Ok(substitute(error)),
        other => other,
    }
}

fn yaml_text(context: &Context<'_>, value: &Value, layout: Layout) -> Result<Str> {
    let text = value.to_yaml(layout, context.limits())?;
    Ok(text.strip_suffix('\n').unwrap_or(&text).into())
}

fn must_to_yaml(context: &mut Context<'_>, value: &Value) -> Result<Str> {
    yaml_text(context, value, Layout::Sigs)
}

pub(crate) fn to_yaml(context: &mut Context<'_>, value: &Value) -> Result<Str> {
    recover(must_to_yaml(context, value), |_| Str::EMPTY)
}

fn to_yaml_pretty(context: &mut Context<'_>, value: &Value) -> Result<Str> {
    recover(yaml_text(context, value, Layout::V3 { indent: 2 }), |_| Str::EMPTY)
}

fn must_to_json(context: &mut Context<'_>, value: &Value) -> Result<Vec<u8>> {
    value.to_json(JsonStyle::Compact, context.limits())
}

fn to_json(context: &mut Context<'_>, value: &Value) -> Result<Vec<u8>> {
    recover(must_to_json(context, value), |_| Vec::new())
}

fn from_yaml(context: &mut Context<'_>, text: &[u8]) -> Result<Value> {
    recover(decode_yaml(context, text, Map::new().into()), error_map)
}

fn from_yaml_array(context: &mut Context<'_>, text: &[u8]) -> Result<Value> {
    recover(decode_yaml(context, text, Vec::<Value>::new().into()), error_list)
}

fn from_json(context: &mut Context<'_>, text: &[u8]) -> Result<Value> {
    recover(decode_json(context, text, Map::nil().into()), error_map)
}

fn from_json_array(context: &mut Context<'_>, text: &[u8]) -> Result<Value> {
    recover(decode_json(context, text, List::nil().into()), error_list)
}

fn decode_json(context: &Context<'_>, text: &[u8], empty: Value) -> Result<Value> {
    if text.trim_ascii().is_empty() {
        return Err(Error::new("unexpected end of JSON input"));
    }
    expect_like(empty, parse_json(text, context.limits())?)
}

fn decode_yaml(context: &Context<'_>, text: &[u8], empty: Value) -> Result<Value> {
    let value = hydrant_yaml::parse_first(text, Dialect::V2, context.limits())
        .and_then(|node| Value::from_node(&node, Dialect::V2, Numbers::Float))
        .map_err(|error| {
            // go-yaml names no line for the first.
            let line = error.line().filter(|line| *line > 1);
            let place = line.map(|line| format!(": line {line}")).unwrap_or_default();
            error.context(format!("error converting YAML to JSON: yaml{place}"))
        })?;
    expect_like(empty, value)
        .map_err(|error| error.context("error unmarshaling JSON: while decoding JSON"))
}

/// `value` if it has the type of `empty`, and `empty` if it is nil. Templates can print the failure,
/// so it is in Go's words.
fn expect_like(empty: Value, value: Value) -> Result<Value> {
    let found = match &value {
        Value::Nil => return Ok(empty),
        _ if value.kind_name() == empty.kind_name() => return Ok(value),
        Value::Map(_) => "object",
        Value::List(_) => "array",
        Value::Float(_) => "number",
        other => other.kind_name(),
    };
    let wanted = empty.type_name();
    Err(Error::new(format!("json: cannot unmarshal {found} into Go value of type {wanted}")))
}

fn error_map(error: Error) -> Value {
    Map::from_iter([("Error", error.message())]).into()
}

fn error_list(error: Error) -> Value {
    List::from_iter([error.message()]).into()
}
