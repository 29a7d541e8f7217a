//! Built-in functions, methods and modules.
//!
//! Each file lists its names in a string, and has a `call` that matches on them.

mod collections;
mod csv;
mod encoding;
mod math;
mod regexp;
mod string;
pub(crate) mod time;
mod universe;

use std::rc::Rc;

use hydrant_diag::{Error, Result, bail, error};

use crate::call::Arguments;
use crate::eval::Interpreter;
use crate::sequence;
use crate::value::Value;

const UNIVERSE: Value = Value::Module("");
const MODULES: &str =
    "encoding/base64 encoding/csv encoding/json encoding/yaml hash krmfn math re time";

pub(crate) fn universal_names() -> impl Iterator<Item = &'static str> {
    universe::NAMES.split(' ').chain(["None", "True", "False"])
}

pub(crate) fn universal(name: &str) -> Option<Value> {
    match name {
        "None" => Some(Value::None),
        "True" => Some(true.into()),
        "False" => Some(false.into()),
        _ => attribute(&UNIVERSE, name).ok(),
    }
}

/// Each module has one symbol, which is named like its file.
pub(crate) fn load(file: &str, symbol: &str) -> Result<Value> {
    let Some(path) = MODULES.split(' ').find(|path| file.strip_suffix(".star") == Some(path))
    else {
        let hint = format!("the modules are {}.star", MODULES.replace(' ', ".star, "));
        return Err(Error::unsupported(format!("there is no module {file}")).with_hint(hint));
    };
    match path.rsplit('/').next() {
        Some(name) if name == symbol => Ok(Value::Module(name)),
        _ => bail!("{file} has no symbol {symbol}"),
    }
}

fn method_names(owner: &Value) -> impl Iterator<Item = &'static str> {
    let names = match owner {
        Value::Str(_) => string::NAMES,
        Value::List(_) => collections::LIST_NAMES,
        Value::Dict(_) => collections::DICT_NAMES,
        Value::Set(_) => collections::SET_NAMES,
        Value::Regexp(_) => "findall match search split sub",
        Value::Time(_) => "format in_location",
        Value::Module("") => universe::NAMES,
        Value::Module("base64") => "decode encode",
        Value::Module("csv") => "read_all write_all",
        Value::Module("json") => "decode encode indent",
        Value::Module("yaml") => "dumps loads",
        Value::Module("hash") => "md5 sha1 sha256",
        Value::Module("krmfn") => "match_gvk match_name match_namespace",
        Value::Module("math") => math::NAMES,
        Value::Module("re") => "compile findall match search split sub",
        Value::Module("time") => time::NAMES,
        _ => "",
    };
    names.split_terminator(' ')
}

pub(crate) fn attribute(owner: &Value, name: &str) -> Result<Value> {
    if let Some(method) = method_names(owner).find(|method| *method == name) {
        return Ok(Value::Method(Rc::new((owner.clone(), method))));
    }
    let field = match (owner, name) {
        (Value::Struct(fields), _) => {
            fields.iter().find(|field| field.0 == name).map(|field| field.1.clone())
        }
        (Value::Module("math"), "e") => Some(std::f64::consts::E.into()),
        (Value::Module("math"), "pi") => Some(std::f64::consts::PI.into()),
        _ => time::field(owner, name),
    };
    field.ok_or_else(|| {
        let error = error!("{} has no .{name} field or method", owner.type_name());
        error.with_suggestion(name, method_names(owner))
    })
}

pub(crate) fn call(
    interpreter: &Interpreter<'_>,
    owner: &Value,
    name: &str,
    arguments: Arguments,
) -> Result<Value> {
    let meter = &interpreter.meter;
    // Nearly every function takes time in proportion to the text that it is given.
    for value in arguments.positional.iter().chain([owner]) {
        meter.charge(if let Value::Str(text) = value { text.len() / 64 } else { 0 })?;
    }
    match owner {
        Value::Str(text) => string::call(meter, text, name, arguments),
        Value::List(items) => collections::list(meter, items, name, arguments),
        Value::Dict(table) => collections::dict(meter, table, name, arguments),
        Value::Set(table) => collections::set(meter, table, name, arguments),
        Value::Regexp(_) | Value::Module("re") => regexp::call(meter, owner, name, arguments),
        Value::Time(_) | Value::Module("time") => {
            time::call(interpreter.host, owner, name, arguments)
        }
        Value::Module("base64") => encoding::base64(meter, name, arguments),
        Value::Module("csv") => csv::call(meter, name, arguments),
        Value::Module("json" | "yaml") => encoding::structured(meter, name, arguments),
        Value::Module("hash") => encoding::hash(name, arguments),
        Value::Module("krmfn") => matches_object(interpreter, name, arguments),
        Value::Module("math") => math::call(name, arguments),
        _ => universe::call(interpreter, name, arguments),
    }
}

fn matches_object(
    interpreter: &Interpreter<'_>,
    name: &str,
    arguments: Arguments,
) -> Result<Value> {
    let has = |object: &Value, path: &[&str], wanted: &Value| {
        let field =
            |owner: Value, key: &&str| sequence::index(&interpreter.meter, &owner, &(*key).into());
        let found = path.iter().try_fold(object.clone(), field).unwrap_or_default();
        wanted.as_str().map(|wanted| found.as_str().unwrap_or_default() == wanted)
    };
    if name == "match_gvk" {
        let [object, version, kind] = arguments.bind(["resource", "apiVersion", "kind"])?;
        return Ok(
            (has(&object, &["apiVersion"], &version)? && has(&object, &["kind"], &kind)?).into()
        );
    }
    let key = name.trim_start_matches("match_");
    let [object, wanted] = arguments.bind(["resource", key])?;
    has(&object, &["metadata", key], &wanted).map(Value::from)
}
