//! Walks parsed templates.
//!
//! All running templates share one buffer for their output and one stack for their variables, so a
//! call allocates nothing but the string that `include` returns.

mod call_sites;
mod errors;
mod expressions;
mod place;
mod reads;
mod statements;
mod tracking;

use std::any::Any;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;
use hydrant_crypto::{PrivateKey, Seed};
use hydrant_diag::{Error, Limit, Limits, Result, Warning, error};
use hydrant_gostd::utf8;
use hydrant_host::Host;

pub(crate) use self::place::Place;
use self::place::{FileRun, Places, Step};
use crate::syntax::tree::{Body, FIRST_DOT_SLOT, ROOT_SLOT, Slot, Tree};
use crate::{Library, Str, Template, Templates, Value};

/// Steps are reported to the host's budget in batches, since that also reads the clock.
const STEPS_PER_REPORT: usize = 4096;

/// How deep the blocks of a call may be on average, when calls nest to their limit. Without this,
/// the limits on calls and on nesting would multiply, and no stack would be large enough.
const NESTING_PER_CALL: u64 = 3;

/// The cache of texts that `tpl` has parsed is cleared at this size.
const MOST_REMEMBERED_TEXTS: usize = 1024;

/// Naming one step of a call's place takes about as long as this many steps of a template.
const STEPS_PER_DERIVATION: usize = 64;

/// A smaller output is copied, so that the next file can use the grown buffer.
const LARGEST_COPIED_OUTPUT: usize = 64 << 10;

/// A value, or Go's "no value".
type Operand = Option<Value>;

/// What `.key` gives when the map lacks it: Go's option `missingkey`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MissingKey {
    NoValue,
    Zero,
    Error,
}

/// The state of one render, which every function can reach.
pub struct Context<'a> {
    host: &'a dyn Host,
    limits: &'a Limits,
    library: &'a Library,
    templates: &'a Templates,
    state: &'a dyn Any,
    missing_key: MissingKey,
    out: Vec<u8>,
    variables: Vec<Operand>,
    /// The running texts of `tpl` that define templates, innermost last.
    overlays: Vec<Template>,
    parsed_texts: HashMap<Str, Template>,
    call_depth: u64,
    /// The sum of the running templates' nesting.
    nesting: u64,
    unreported_steps: usize,
    crypto_work: u64,
    /// The keys of `derivePassword` that `crypto_work` has counted.
    pub(crate) paid_keys: std::collections::BTreeSet<[u8; 32]>,
    places: Places,
    /// Each key by its place and kind, so a file that also runs for its checksum makes it once.
    pub(crate) private_keys: BTreeMap<(Place, Str), Rc<PrivateKey>>,
    tracking: Option<Box<tracking::Tracking>>,
    follows_reads: bool,
}

/// A running template.
struct Frame<'t> {
    tree: &'t Tree,
    /// The template's file, or `None` for a text given to `tpl`.
    file: Option<&'t str>,
    first_variable: usize,
}

impl Frame<'_> {
    /// Where a variable is in the stack that all running templates share.
    #[inline]
    fn position(&self, slot: Slot) -> usize {
        self.first_variable + slot as usize
    }
}

impl<'a> Context<'a> {
    /// `library` is for the texts that [`Self::execute_text`] parses.
    pub fn new(host: &'a dyn Host, library: &'a Library, templates: &'a Templates) -> Self {
        Self {
            host,
            limits: host.limits(),
            library,
            templates,
            state: &(),
            missing_key: MissingKey::NoValue,
            out: Vec::new(),
            variables: Vec::new(),
            overlays: Vec::new(),
            parsed_texts: HashMap::default(),
            call_depth: 0,
            nesting: 0,
            unreported_steps: 0,
            crypto_work: 0,
            paid_keys: Default::default(),
            places: Places::default(),
            private_keys: BTreeMap::new(),
            tracking: None,
            follows_reads: false,
        }
    }

    #[must_use]
    pub fn with_missing_key(self, missing_key: MissingKey) -> Self {
        Self { missing_key, ..self }
    }

    /// Attaches the engine's state, which its own functions get through [`Self::state`].
    #[must_use]
    pub fn with_state(self, state: &'a dyn Any) -> Self {
        Self { state, ..self }
    }

    /// Where the host has stable random values, they are then derived for this release.
    #[must_use]
    pub fn with_release(mut self, names: &[&[u8]]) -> Self {
        self.places.seed = self.host.stable_seed().map(|seed| Seed::from(seed).derive(names));
        self
    }

    /// The seed of the release, if random values are stable.
    pub(crate) fn stable_seed(&self) -> Option<Seed> {
        self.places.seed
    }

    /// The place of the running call, which must ask only once.
    pub(crate) fn place(&mut self) -> Result<Place> {
        self.spend(self.places.depth() * STEPS_PER_DERIVATION)?;
        let (place, is_repeated) = self.places.visit();
        if is_repeated && self.places.seed.is_some() {
            let message = "items of a range share a name, so their stable random values depend on their order";
            self.host.warn(Warning::new(message));
        }
        Ok(place)
    }

    pub fn state<T: Any>(&self) -> Result<&'a T> {
        self.state.downcast_ref().ok_or_else(|| error!("this function is not available here"))
    }

    pub fn host(&self) -> &'a dyn Host {
        self.host
    }

    pub fn limits(&self) -> &'a Limits {
        self.limits
    }

    /// Counts work against the limits on steps and time. Call it before a long loop.
    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.unreported_steps = self.unreported_steps.saturating_add(steps);
        if self.unreported_steps < STEPS_PER_REPORT { Ok(()) } else { self.report_steps() }
    }

    /// Counts a slow call before it is made. A unit is about a millisecond of one core.
    pub(crate) fn spend_on_crypto(&mut self, units: u64) -> Result<()> {
        self.crypto_work += units;
        self.limits.check(Limit::CryptoWork, self.crypto_work)?;
        self.host.budget().check_deadline()
    }

    #[cold]
    fn report_steps(&mut self) -> Result<()> {
        self.host.budget().spend(std::mem::take(&mut self.unreported_steps) as u64)
    }

    /// Fails if a string of this size is over the limit. Call it before a big allocation.
    #[inline]
    pub(crate) fn check_size(&self, bytes: usize) -> Result<()> {
        self.limits.check(Limit::OutputBytes, bytes as u64)
    }

    /// The output of the template called `name`. A function may call it again: that is `include`.
    pub fn execute(&mut self, name: &[u8], data: &Value) -> Result<Str> {
        self.capture(|context| context.call_template(name, operand_of(data.clone())))
    }

    /// Like [`Self::execute`], for a whole file. A large output is handed over without a copy.
    pub fn execute_file(&mut self, name: &[u8], data: &Value) -> Result<Vec<u8>> {
        let write = |context: &mut Self| context.call_template(name, operand_of(data.clone()));
        self.capture_as(write, |out, start| match start {
            // The buffer may be far larger than the output, if the file included something large.
            0 if out.len() > LARGEST_COPIED_OUTPUT.max(out.capacity() / 2) => std::mem::take(out),
            _ => out[start..].to_vec(),
        })
    }

    /// Like [`Self::execute`], but a failure only ends the output.
    pub fn execute_until_error(&mut self, name: &[u8], data: &Value) -> Str {
        let write = |context: &mut Self| context.call_template(name, operand_of(data.clone()));
        self.capture(|context| write(context).or(Ok(()))).unwrap_or_default()
    }

    /// Parses and executes `text`, whose definitions last until it ends: that is `tpl`.
    pub fn execute_text(&mut self, text: &Str, data: &Value) -> Result<Str> {
        if !text.windows(2).any(|pair| pair == b"{{") {
            return Ok(text.clone());
        }
        let template = self.parse_text(text)?;
        let outer_overlays = self.overlays.len();
        if !template.0.definitions.is_empty() {
            self.overlays.push(template.clone());
        }
        let data = operand_of(data.clone());
        let output = self.capture(|context| context.run(None, &template, template.0.main, data));
        self.overlays.truncate(outer_overlays);
        output
    }

    fn parse_text(&mut self, text: &Str) -> Result<Template> {
        if let Some(template) = self.parsed_texts.get(text) {
            return Ok(template.clone());
        }
        self.spend(text.len())?;
        let template = Template::parse(text, self.library, self.limits)
            .map_err(|error| errors::in_text(&error, text, error.line().unwrap_or(1)))?;
        if self.parsed_texts.len() == MOST_REMEMBERED_TEXTS {
            self.parsed_texts.clear();
        }
        self.parsed_texts.insert(text.clone(), template.clone());
        Ok(template)
    }

    fn capture(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<Str> {
        self.capture_as(write, |out, start| Str::new(&out[start..]))
    }

    /// `take` gets the shared buffer, and the offset at which `write` began.
    fn capture_as<T>(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<()>,
        take: impl FnOnce(&mut Vec<u8>, usize) -> T,
    ) -> Result<T> {
        let start = self.out.len();
        let caller = self.track(|tracking, _| tracking.begin_output());
        let written = write(self).and_then(|()| self.check_size(self.out.len()));
        if let (Some(tracking), Some(caller)) = (&mut self.tracking, caller) {
            tracking.end_output(caller, start, &self.out[start..]);
        }
        let output = written.map(|()| take(&mut self.out, start));
        self.out.truncate(start);
        if self.call_depth == 0 && output.is_ok() {
            self.report_steps()?;
        }
        output
    }

    fn call_template(&mut self, name: &[u8], data: Operand) -> Result<()> {
        let registered = self.templates.get(name);
        let overlaid = (self.overlays.iter())
            .filter_map(|overlay| Some((overlay, overlay.definition(name)?)))
            .max_by_key(|(_, body)| !body.is_blank)
            .filter(|(_, body)| !body.is_blank || registered.is_none());
        if let Some((overlay, body)) = overlaid {
            return self.run(None, &overlay.clone(), body, data);
        }
        let (file, template, body) = registered.ok_or_else(|| self.undefined_template(name))?;
        // A file has the same places when it runs for its checksum as when it runs for its objects.
        let starts_file =
            self.call_depth == 0 || self.places.is_hashing && self.templates.is_file(name);
        if !starts_file {
            return self.run(Some(file), template, body, data);
        }
        let outer = std::mem::replace(&mut self.places.run, FileRun::of(name));
        let outcome = self.run(Some(file), template, body, data);
        self.places.run = outer;
        outcome
    }

    #[cold]
    fn undefined_template(&self, name: &[u8]) -> Error {
        let name = utf8::lossy(name);
        error!("the template {name:?} is not defined")
            .with_suggestion(&name, self.templates.names())
    }

    fn run(
        &mut self,
        file: Option<&str>,
        template: &Template,
        body: Body,
        data: Operand,
    ) -> Result<()> {
        let most_calls = self.limits.get(Limit::TemplateDepth);
        let most_nesting =
            most_calls.saturating_mul(NESTING_PER_CALL).max(self.limits.get(Limit::Nesting));
        let nesting = u64::from(body.nesting);
        // The top-level template does not count as a call.
        if self.call_depth > most_calls || self.nesting + nesting > most_nesting {
            return Err(self.limits.exceeded(Limit::TemplateDepth));
        }
        self.spend(body.slots as usize)?;
        self.check_size(self.out.len())?;

        let frame = Frame { tree: &template.0, file, first_variable: self.variables.len() };
        self.variables.resize(frame.first_variable + body.slots as usize, None);
        self.set(&frame, ROOT_SLOT, data.clone());
        self.set(&frame, FIRST_DOT_SLOT, data);
        self.track(|tracking, _| {
            tracking.reads.enter(frame.position(ROOT_SLOT), frame.position(FIRST_DOT_SLOT));
        });
        self.call_depth += 1;
        self.nesting += nesting;
        let outer_steps = self.places.depth();
        if self.places.seed.is_some() {
            self.places.run.steps.push(Step::Template(template.clone()));
        }
        let outcome = self.statements(&frame, body.statements);
        self.places.run.steps.truncate(outer_steps);
        self.nesting -= nesting;
        self.call_depth -= 1;
        self.variables.truncate(frame.first_variable);
        outcome.map(drop)
    }

    #[inline]
    fn variable(&self, frame: &Frame, slot: Slot) -> &Operand {
        &self.variables[frame.position(slot)]
    }

    #[inline]
    fn set(&mut self, frame: &Frame, slot: Slot, operand: Operand) {
        self.variables[frame.position(slot)] = operand;
    }
}

/// Nil becomes no value whenever it leaves a pipeline's stage or enters a template.
#[inline]
fn operand_of(value: Value) -> Operand {
    if value.is_nil() { None } else { Some(value) }
}
