//! Builds the [`SourceMap`] of each output, for an engine that asks for it.

use std::mem::take;
use std::sync::Arc;

use foldhash::HashMap;
use hydrant_diag::Result;
use hydrant_provenance::{Action, FieldPath, Key, Read, Segment, SourceMap};

use super::reads::{Flow, Flows, Reads};
use super::{Context, Frame, Operand};
use crate::Value;
use crate::syntax::tree::{Expression, Kind, Names, Slot, Span, Tree};

/// The maps of one context stop growing at about these sizes, since a loop can add to them without
/// printing. Any render may keep lines, and only a person's question keeps reads.
const MOST_BYTES_FOR_LINES: usize = 8 << 20;
const MOST_BYTES_WITH_READS: usize = 256 << 20;

#[derive(Default)]
pub(super) struct Tracking {
    /// Without reads, a map has no conditions and no included outputs either.
    keeps_reads: bool,
    bytes: usize,
    /// The segments of all running templates, which start at offsets of their shared buffer.
    segments: Vec<Segment>,
    /// Each file's name, and the offsets of its line breaks.
    files: HashMap<String, (Arc<str>, Vec<usize>)>,
    /// The outputs that were finished since the last action.
    outputs: Vec<Arc<SourceMap>>,
    pub(super) reads: Reads,
}

/// The state of the calling template, while an included one runs.
pub(super) struct Caller {
    segments: usize,
    outputs: Vec<Arc<SourceMap>>,
    printed: Flows,
}

impl Context<'_> {
    /// Has each output keep a map to the lines of its templates.
    #[must_use]
    pub fn with_source_maps(self) -> Self {
        Self { tracking: Some(Box::default()), ..self }
    }

    /// Has the next source map also say what each action read of `data`, which is at `path`.
    pub fn follow_reads(&mut self, path: &FieldPath, data: &Value) {
        self.follows_reads = true;
        let tracking = self.tracking.get_or_insert_default();
        tracking.keeps_reads = true;
        tracking.outputs.clear();
        tracking.reads.start(path, data);
    }

    /// The map of the last output, if one was asked for.
    pub fn take_source_map(&mut self) -> Option<Arc<SourceMap>> {
        self.tracking.as_mut()?.outputs.pop()
    }

    /// Each path that the templates reached, and whether they used all that is below it.
    pub fn take_reads(&mut self) -> Vec<(Arc<FieldPath>, bool)> {
        self.tracking.take().map(|tracking| tracking.reads.into_paths()).unwrap_or_default()
    }

    /// This test is all that tracking costs an ordinary render.
    #[inline]
    pub(super) fn track<T>(&mut self, note: impl FnOnce(&mut Tracking, usize) -> T) -> Option<T> {
        self.tracking.as_deref_mut().map(|tracking| note(tracking, self.out.len()))
    }

    /// Like [`Self::compute`], and leaves the result's flows on the stack.
    #[cold]
    pub(super) fn compute_with_reads(
        &mut self,
        frame: &Frame,
        expression: &Expression,
    ) -> Result<Operand> {
        let depth = self.track(|tracking, _| tracking.reads.depth()).unwrap_or_default();
        let operand = self.compute(frame, expression)?;
        let Some(Tracking { reads, .. }) = self.tracking.as_deref_mut() else { return Ok(operand) };
        let value = operand.clone().unwrap_or_default();
        let flows = match expression.kind {
            Kind::Variable(slot) => reads.load(frame.position(slot)),
            Kind::Fields { slot, names } => {
                let owner = self.variables[frame.position(slot)].clone().unwrap_or_default();
                reads.descend(reads.load(frame.position(slot)), owner, keys(frame.tree, names))
            }
            Kind::Chain { names, .. } => {
                let (owner, flows) = reads.pop();
                reads.descend(flows, owner, keys(frame.tree, names))
            }
            _ => reads.join_from(depth),
        };
        if let Kind::Bind { slot, .. } = expression.kind {
            reads.store(frame.position(slot), flows.clone());
        }
        reads.push(value, flows);
        Ok(operand)
    }
}

fn keys(tree: &Tree, names: Names) -> impl Iterator<Item = Key> {
    names.spans(&tree.source).map(|name| Key::from(&*tree.text(name).to_str_lossy()))
}

impl Tracking {
    #[cold]
    pub(super) fn text(&mut self, frame: &Frame, span: Span, start: usize) {
        self.add_segment(frame, span, start, None);
    }

    /// Notes an action that is about to print the value on the stack.
    #[cold]
    pub(super) fn print(&mut self, frame: &Frame, span: Span, start: usize) {
        if !self.keeps_reads {
            self.outputs.clear();
            return self.add_segment(frame, span, start, Some(Action::default()));
        }
        let flows = self.reads.pop().1;
        self.reads.use_whole(&flows);
        self.action(frame, span, start, flows);
    }

    /// Notes the condition on the stack, which becomes the dot of a `with`.
    #[cold]
    pub(super) fn condition(&mut self, frame: &Frame, span: Span, start: usize, dot: Option<Slot>) {
        if !self.keeps_reads {
            return self.outputs.clear();
        }
        let mut flows = self.reads.pop().1;
        dot.into_iter().for_each(|dot| self.reads.store(frame.position(dot), flows.clone()));
        flows.retain(Flow::is_leaf);
        self.action(frame, span, start, flows);
    }

    /// Ends an action that prints nothing, and gives the flows of its value.
    #[cold]
    pub(super) fn silent(&mut self) -> Flows {
        self.outputs.clear();
        self.reads.pop().1
    }

    #[cold]
    pub(super) fn begin_output(&mut self) -> Caller {
        let (outputs, printed) = (take(&mut self.outputs), take(&mut self.reads.printed));
        Caller { segments: self.segments.len(), outputs, printed }
    }

    /// `text` is the output, which began at the offset `start`.
    #[cold]
    pub(super) fn end_output(&mut self, caller: Caller, start: usize, text: &[u8]) {
        let mut segments = self.segments.split_off(caller.segments);
        segments.iter_mut().for_each(|segment| segment.start -= start);
        self.outputs = caller.outputs;
        if self.keeps_included() {
            self.bytes += size_of::<SourceMap>() + text.len();
        } else {
            self.outputs.clear();
        }
        self.outputs.push(Arc::new(SourceMap { text: text.to_vec(), segments }));
        self.reads.output = Some(std::mem::replace(&mut self.reads.printed, caller.printed));
    }

    fn is_full(&self) -> bool {
        self.bytes > if self.keeps_reads { MOST_BYTES_WITH_READS } else { MOST_BYTES_FOR_LINES }
    }

    fn keeps_included(&self) -> bool {
        self.keeps_reads && !self.is_full()
    }

    fn action(&mut self, frame: &Frame, span: Span, start: usize, flows: Flows) {
        if !self.keeps_included() {
            self.outputs.clear();
        }
        let action = Action { reads: self.reads.export(&flows), included: take(&mut self.outputs) };
        self.bytes += action.reads.len() * size_of::<Read>();
        self.reads.note_printed(flows);
        self.add_segment(frame, span, start, Some(action));
    }

    fn add_segment(&mut self, frame: &Frame, span: Span, start: usize, action: Option<Action>) {
        if self.is_full() {
            if self.segments.last().is_none_or(|last| last.file.is_some() || last.action.is_some())
            {
                self.segments.push(Segment { start, file: None, line: 0, action: None });
            }
            return;
        }
        self.bytes += size_of::<Segment>();
        if let Some(name) = frame.file.filter(|name| !self.files.contains_key(*name)) {
            let breaks = memchr::memchr_iter(b'\n', &frame.tree.source).collect();
            self.files.insert(name.to_owned(), (name.into(), breaks));
        }
        let known = frame.file.and_then(|name| self.files.get(name));
        let line = known.map_or(0, |(_, breaks)| {
            1 + breaks.partition_point(|&offset| offset < span.range().start)
        });
        let file = known.map(|(name, _)| Arc::clone(name));
        self.segments.push(Segment { start, file, line, action });
    }
}
