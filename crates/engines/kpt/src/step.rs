//! One function of a pipeline, and running it on its share of the objects.

use foldhash::{HashMap, HashSet};
use hydrant_diag::{Result, ResultExt, bail, error};
use hydrant_host::{Host, Path};
use hydrant_krm::{Call, Functions, Origin, Placement, Program, Resource};
use hydrant_yaml::Node;

use crate::kptfile::Function;
use crate::package::{self, Package};

pub(crate) struct Step {
    function: Function,
    program: Program,
    origin: Origin,
    config: Config,
}

enum Config {
    None,
    Inline(Node),
    File(Box<Resource>),
}

impl Step {
    /// `files` are those of the package.
    pub(crate) fn load(
        host: &dyn Host,
        function: Function,
        kptfile: &Path,
        files: &[Path],
    ) -> Result<Self> {
        let origin = Origin { file: kptfile.clone(), line: function.line };
        let program = program(&function).map_err(|error| origin.locate(error))?;
        let config = config(host, &function, &kptfile.parent(), files);
        let config = config.map_err(|error| origin.locate(error))?;
        Ok(Self { function, program, origin, config })
    }

    pub(crate) fn config_file(&self) -> Option<&Path> {
        match &self.config {
            Config::File(config) => Some(&config.origin.file),
            _ => None,
        }
    }

    pub(crate) fn applies_setters(&self) -> bool {
        let name = match &self.program {
            Program::Image(image) => image.rsplit('/').next(),
            Program::Exec(words) => words.last().map(String::as_str),
        };
        name.is_some_and(|name| name.starts_with("apply-setters"))
    }

    /// A config file is also an object of the package, which earlier functions may have changed.
    fn current_config(&self, items: &[Resource]) -> Option<Node> {
        let original = match &self.config {
            Config::None => return None,
            Config::Inline(node) => return Some(node.clone()),
            Config::File(original) => original,
        };
        fn file_of(item: &Resource) -> Option<(&Path, &str)> {
            item.placement.as_ref().map(|placement| (&placement.package, &*placement.path))
        }
        let current = items.iter().find(|item| file_of(item) == file_of(original));
        Some(current.unwrap_or(original).node.clone())
    }
}

fn program(function: &Function) -> Result<Program> {
    let Function { image, tag, exec, .. } = function;
    match (image.is_empty(), exec.is_empty()) {
        (true, true) => bail!("a function must have an image or an exec"),
        (false, false) => bail!("a function must not have both an image and an exec"),
        (true, false) => match shlex::split(exec) {
            Some(words) if !words.is_empty() => Ok(Program::Exec(words)),
            _ => bail!("exec is not a valid command line"),
        },
        (false, true) if tag.is_empty() => Ok(Program::Image(image.clone())),
        (false, true) => {
            let (name, ..) = hydrant_krm::transform::split_image(image);
            Ok(Program::Image(format!("{name}:{tag}")))
        }
    }
}

fn config(host: &dyn Host, function: &Function, folder: &Path, files: &[Path]) -> Result<Config> {
    let Function { config_map, config_path: path, .. } = function;
    if !config_map.is_null() && !config_map.is_mapping() {
        return Err(config_map.error("configMap must be a mapping"));
    }
    match (config_map.entries().next().is_some(), path.is_empty()) {
        (true, false) => bail!("a function must not have both configMap and configPath"),
        (true, true) => return inline_config(config_map).map(Config::Inline),
        (false, true) => return Ok(Config::None),
        (false, false) => {}
    }
    if path.starts_with('/') || hydrant_gostd::path::clean(path).contains("..") {
        bail!("configPath {path} must be a relative path inside the package");
    }
    let file = folder.join(path)?;
    let source =
        host.read_optional(&file)?.ok_or_else(|| error!("configPath {path} does not exist"))?;
    if !files.contains(&file) || !package::holds_objects(&file) {
        bail!(
            "configPath {path} must be a YAML or JSON file of this package, and not be in a subpackage or in .krmignore"
        );
    }
    match <[Resource; 1]>::try_from(package::documents(host, &source, &file, folder)?) {
        Ok([config]) => package::check_object(&config).map(|()| Config::File(config.into())),
        Err(found) => bail!("configPath {path} must hold one object, not {}", found.len()),
    }
}

fn inline_config(config_map: &Node) -> Result<Node> {
    let mut data = Node::empty_mapping();
    for (key, value) in config_map.entries() {
        if !value.is_scalar() {
            return Err(value.error(format!("the value of {key} in configMap must be a string")));
        }
        data.insert(key, value.as_str().unwrap_or_default());
    }
    Ok(Node::mapping([
        ("apiVersion", "v1".into()),
        ("kind", "ConfigMap".into()),
        ("metadata", Node::mapping([("name", "function-input".into())])),
        ("data", data),
    ]))
}

pub(crate) struct Runner<'a> {
    pub(crate) host: &'a dyn Host,
    pub(crate) functions: &'a dyn Functions,
    /// The items are parts of an engine's sources, and need not be objects.
    pub(crate) on_sources: bool,
}

impl Runner<'_> {
    pub(crate) fn run_pipeline(
        &self,
        package: &Package,
        mut items: Vec<Resource>,
    ) -> Result<Vec<Resource>> {
        for step in &package.mutators {
            items = self.mutate(package, step, items)?;
        }
        for step in &package.validators {
            let selected = items.iter().filter(|item| takes(package, step, item));
            self.call(package, step, step.current_config(&items), selected.cloned().collect())?;
        }
        Ok(items)
    }

    /// Each object keeps its place in the list, and new ones come last.
    pub(crate) fn mutate(
        &self,
        package: &Package,
        step: &Step,
        items: Vec<Resource>,
    ) -> Result<Vec<Resource>> {
        let config = step.current_config(&items);
        if items.iter().all(|item| takes(package, step, item)) {
            return self.call(package, step, config, items);
        }
        let (mut slots, mut selected) = (Vec::with_capacity(items.len()), Vec::new());
        let mut slot_of = HashMap::default();
        for item in items {
            if takes(package, step, &item) {
                slot_of.insert(item.placement.clone(), slots.len());
                selected.push(item);
                slots.push(None);
            } else {
                slots.push(Some(item));
            }
        }
        for item in self.call(package, step, config, selected)? {
            match slot_of.remove(&item.placement) {
                Some(slot) => slots[slot] = Some(item),
                None => slots.push(Some(item)),
            }
        }
        Ok(slots.into_iter().flatten().collect())
    }

    fn call(
        &self,
        package: &Package,
        step: &Step,
        config: Option<Node>,
        items: Vec<Resource>,
    ) -> Result<Vec<Resource>> {
        let Step { program, origin: caller, .. } = step;
        let call =
            Call { program, config: config.as_ref(), caller, folder: &package.folder, items };
        let mut outcome =
            self.functions.call(self.host, call).map_err(|error| caller.locate(error))?;
        // Beside another engine, setters run twice, and each time see only some of their fields.
        if let [only] = &outcome.findings[..]
            && only.message.starts_with("no matches")
            && step.applies_setters()
            && package.has_composition()
        {
            return Ok(outcome.items);
        }
        outcome.findings.iter_mut().for_each(|finding| {
            finding.origin.get_or_insert_with(|| caller.clone());
        });
        let output = outcome.into_items(program, |warning| self.host.warn(warning));
        let mut output = output.map_err(|error| caller.locate(error))?;
        if !self.on_sources {
            place(&mut output, &package.folder)
                .context(format_args!("in the output of {program}"))?;
        }
        Ok(output)
    }
}

fn takes(package: &Package, step: &Step, item: &Resource) -> bool {
    item.placement.as_ref().is_some_and(|placement| placement.package.starts_with(&package.folder))
        && step.function.selects(item)
}

/// Gives each new object a file, and checks that kpt could write them all.
fn place(items: &mut [Resource], package: &Path) -> Result<()> {
    for item in items.iter_mut().filter(|item| item.placement.is_none()) {
        item.placement = Some(default_placement(item, package));
    }
    let mut taken = HashSet::default();
    for item in items.iter() {
        // Other engines give objects that have only a generateName.
        if item.node.lookup(&["metadata", "generateName"]).is_none() {
            package::check_object(item)?;
        }
        let Some(Placement { package, path, index }) = &item.placement else { continue };
        let path = hydrant_gostd::path::clean(path);
        if path.starts_with("../") {
            return Err(item.error(format_args!("its path {path} is outside of the package")));
        }
        if let Some(index) = index
            && !taken.insert((package, path.clone(), index))
        {
            return Err(item
                .error(format_args!("an object at path {path} and index {index} already exists")));
        }
    }
    Ok(())
}

pub(crate) fn default_placement(item: &Resource, package: &Path) -> Placement {
    let file = format!("{}_{}.yaml", item.kind().to_lowercase(), item.name());
    let path = hydrant_gostd::path::join([item.namespace(), &file]);
    Placement { package: package.clone(), path: path.into(), index: None }
}
