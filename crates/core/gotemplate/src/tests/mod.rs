//! The language, against what Go gives for the same templates and data.

mod calls;
mod conversions;
mod messages;

use std::rc::Rc;

use hydrant_diag::{Limits, Result, ResultExt};
use hydrant_gostd::strconv;
use hydrant_host::MemoryHost;
use hydrant_yaml::Dialect;

use crate::{
    Context, Function, Library, List, Map, MissingKey, Numbers, Object, Rest, Str, Template,
    Templates, Type, Value, functions,
};

static LIBRARY: Library = Library::new().with(functions! {
    "repeat" => |count: isize, text: &[u8]| text.repeat(count.unsigned_abs()),
    "halve" => |number: f64| number / 2.0,
    "size" => |map: Map| map.len(),
    "same" => Value::clone,
    "concat" => |parts: Rest<&str>| parts.concat(),
    "set" => |map: Map, key: &Str, value: &Value| {
        map.insert(key, value);
        ""
    },
    "include" => |context: &mut Context, name: &[u8], data: &Value| context.execute(name, data),
    "tpl" => |context: &mut Context, text: &Str, data: &Value| context.execute_text(text, data),
});

struct Point(isize);

impl Object for Point {
    fn type_name(&self) -> &'static str {
        "main.Point"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        vec![("X", self.0.into()), ("Label", "p".into())]
    }

    fn methods(&self) -> &'static [Function] {
        functions! {
            "Scaled" => |point: &Point, factor: isize| Value::object(Point(point.0 * factor)),
            "Zero" => |point: &Point| point.0 == 0,
        }
    }
}

fn from_yaml(text: &str, numbers: Numbers) -> Result<Value> {
    let node = hydrant_yaml::parse_first(text, Dialect::V2, &Limits::default())?;
    Value::from_node(&node, Dialect::V2, numbers)
}

fn data() -> Value {
    let json = r#"{"text": "héllo", "empty": "", "yes": true, "no": false, "null": null,
        "zero": 0, "three": 3, "million": 1000000, "half": 0.5, "list": ["a", 2, null],
        "none": [], "map": {"b": 1, "a": {"deep": "er"}}, "blank": {}}"#;
    let data = from_yaml(json, Numbers::Float).unwrap();
    let map = data.as_map().unwrap();
    map.insert("int64", -7_i64);
    map.insert("uint64", 7_u64);
    map.insert("bytes", Value::Bytes(Rc::new("hi".into())));
    map.insert("labels", Map::from_iter([("app", "web")]).with_type(Type::STRING_MAP));
    map.insert("names", List::of_strings(["x", "y"]));
    map.insert("point", Value::object(Point(2)));
    data
}

/// Renders the last of `files`, which are called `0.tpl`, `1.tpl` and so on.
fn render_with(files: &[&str], missing_key: MissingKey, limits: Limits) -> Result<Str> {
    let mut templates = Templates::new();
    let mut name = String::new();
    for (index, source) in files.iter().enumerate() {
        name = format!("{index}.tpl");
        templates.add(&name, &name, &Template::parse(*source, &LIBRARY, &limits).in_file(&name)?);
    }
    let host = MemoryHost::new().with_limits(limits);
    let mut context = Context::new(&host, &LIBRARY, &templates).with_missing_key(missing_key);
    context.execute(name.as_bytes(), &data())
}

fn render(source: &str) -> Result<Str> {
    render_with(&[source], MissingKey::Zero, Limits::default())
}

fn cases() -> impl Iterator<Item = (String, &'static str)> {
    let lines = include_str!("language.txt").lines().filter_map(|line| line.split_once("  ⇒  "));
    lines.map(|(source, expected)| (source.replace('␤', "\n").replace('␍', "\r"), expected))
}

fn outcome(source: &str) -> String {
    match Template::parse(source, &LIBRARY, &Limits::default()) {
        Err(_) => "parse error".to_owned(),
        Ok(_) => render(source).map_or("error".to_owned(), strconv::quote),
    }
}

#[test]
fn gives_what_go_gives() {
    let differences: Vec<_> = (cases().filter(|(source, expected)| outcome(source) != *expected))
        .map(|(source, expected)| format!("{source}\n  {expected}\n  {}", outcome(&source)))
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(cases().count() > 150);
}

#[test]
fn a_template_cut_short_anywhere_renders_or_names_its_line() {
    for (source, _) in cases() {
        for (end, _) in source.char_indices() {
            let error = render(&source[..end]).err();
            assert!(error.is_none_or(|error| error.line().is_some()), "{}", &source[..end]);
        }
    }
}

#[test]
fn a_file_s_output_does_not_keep_the_room_of_what_it_included() {
    let source = r#"{{ define "big" }}{{ range 1000 }}{{ printf "%1000d" . }}{{ end }}{{ end -}}
        {{ $_ := include "big" . }}{{ printf "%70000d" 1 }}"#;
    let mut templates = Templates::new();
    templates.add("main", "main", &Template::parse(source, &LIBRARY, &Limits::default()).unwrap());
    let host = MemoryHost::new();
    let output = Context::new(&host, &LIBRARY, &templates).execute_file(b"main", &data()).unwrap();
    assert_eq!(output.len(), 70_000);
    assert!(output.capacity() <= 2 * output.len());
}

#[test]
fn parsed_templates_cross_threads() {
    let template = Template::parse("{{ . }}", &LIBRARY, &Limits::default()).unwrap();
    let mut templates = Templates::new();
    templates.add("main", "main", &template);
    let render = || {
        let host = MemoryHost::new();
        Context::new(&host, &LIBRARY, &templates).execute(b"main", &"shared".into())
    };
    assert_eq!(std::thread::scope(|scope| scope.spawn(render).join().unwrap()).unwrap(), "shared");
}
