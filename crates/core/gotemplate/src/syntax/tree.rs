//! The parsed form of a file.
//!
//! Nodes lie in a few flat vectors and refer to each other by position, so a file costs a handful
//! of allocations however long it is, and freeing it needs no recursion. Names and short strings
//! stay in the source until they are evaluated, since most branches of a chart never are.

use std::marker::PhantomData;
use std::mem::take;
use std::ops::{Index, Range};

use bytes::Bytes;

use crate::{Function, Str};

/// Where a variable lives in the frame of a running template. Dot is a variable too.
pub(crate) type Slot = u32;

/// `$` and dot start as the template's data.
pub(crate) const ROOT_SLOT: Slot = 0;
pub(crate) const FIRST_DOT_SLOT: Slot = 1;

/// A larger buffer is not kept for the next file.
const MOST_SPARE_NODES: usize = 4096;

#[derive(Default)]
pub(crate) struct Tree {
    pub(crate) source: Bytes,
    /// The text outside of any `define`.
    pub(crate) main: Body,
    pub(crate) definitions: Vec<(Str, Body)>,
    /// Where each of `definitions` is. A `block` comes before the definition that it is in.
    pub(crate) definition_spans: Vec<Span>,
    pub(crate) statements: Arena<Statement>,
    pub(crate) expressions: Arena<Expression>,
    pub(crate) arms: Arena<Arm>,
    pub(crate) loops: Arena<Loop>,
    pub(crate) strings: Arena<Str>,
}

impl Tree {
    /// Moves the nodes to a tree of just their size, and leaves this one's buffers for the next file.
    pub(crate) fn take(&mut self) -> Self {
        Self {
            definitions: take(&mut self.definitions),
            definition_spans: take(&mut self.definition_spans),
            statements: self.statements.take(),
            expressions: self.expressions.take(),
            arms: self.arms.take(),
            loops: self.loops.take(),
            strings: self.strings.take(),
            ..Self::default()
        }
    }

    #[inline]
    pub(crate) fn text(&self, span: Span) -> Str {
        Str::within(&self.source, span.range())
    }

    #[inline]
    pub(crate) fn string(&self, literal: Literal) -> Str {
        match literal {
            Literal::Written(span) => self.text(span),
            Literal::Unquoted(string) => self.strings[string].clone(),
        }
    }
}

/// One template.
#[derive(Clone, Copy, Default)]
pub(crate) struct Body {
    pub(crate) statements: Run<Statement>,
    pub(crate) slots: u32,
    /// How deep the template's blocks and parentheses go, which bounds the stack that it needs.
    pub(crate) nesting: u32,
    /// True if the template has only spaces and comments. It then never replaces one of its name.
    pub(crate) is_blank: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Statement {
    Text(Span),
    Print(Id<Expression>),
    /// An action that sets a variable, and prints nothing.
    Silent(Id<Expression>),
    /// An `if` or `with` and all of its `else` branches.
    Choice(Run<Arm>),
    Loop(Id<Loop>),
    /// `name` is a string literal.
    Template {
        name: Id<Expression>,
        data: Id<Expression>,
    },
    Break,
    Continue,
}

#[derive(Clone, Copy)]
pub(crate) struct Arm {
    /// None for a plain `else`.
    pub(crate) condition: Option<Id<Expression>>,
    /// Where a `with` keeps its dot.
    pub(crate) dot: Option<Slot>,
    pub(crate) body: Run<Statement>,
}

#[derive(Clone, Copy)]
pub(crate) struct Loop {
    pub(crate) collection: Id<Expression>,
    pub(crate) dot: Slot,
    pub(crate) key: Option<Slot>,
    pub(crate) element: Option<Slot>,
    pub(crate) body: Run<Statement>,
    pub(crate) otherwise: Run<Statement>,
}

#[derive(Clone, Copy)]
pub(crate) struct Expression {
    pub(crate) kind: Kind,
    pub(crate) span: Span,
}

// With a tag of one byte, each copy of an expression stalls on the padding after it.
#[derive(Clone, Copy)]
#[repr(u64)]
pub(crate) enum Kind {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Literal),
    Variable(Slot),
    /// `.a.b` or `$variable.a.b`.
    Fields {
        slot: Slot,
        names: Names,
    },
    /// `(pipeline).a.b`.
    Chain {
        base: Id<Expression>,
        names: Names,
    },
    Call {
        function: &'static Function,
        arguments: Run<Expression>,
    },
    /// A field that is given arguments, or a piped value.
    Method {
        receiver: Id<Expression>,
        /// Where the name ends. It starts after the receiver and its dot.
        name_end: u32,
        arguments: Run<Expression>,
    },
    /// `and` stops at the first false argument, and `or` at the first true one.
    ShortCircuit {
        stop_at: bool,
        arguments: Run<Expression>,
    },
    Pipeline(Run<Expression>),
    Bind {
        slot: Slot,
        value: Id<Expression>,
    },
    Faulty(Fault),
}

/// A string in quotes.
#[derive(Clone, Copy)]
pub(crate) enum Literal {
    /// It is short, and means what is written.
    Written(Span),
    Unquoted(Id<Str>),
}

/// The text `.a.b.c`, which may be empty.
#[derive(Clone, Copy)]
pub(crate) struct Names(pub(crate) Span);

impl Names {
    pub(crate) fn is_empty(self) -> bool {
        self.0.start == self.0.end
    }

    /// Where each name is, without its dot.
    #[inline]
    pub(crate) fn spans(self, source: &[u8]) -> impl Iterator<Item = Span> {
        let mut end = self.0.start as usize;
        source[self.0.range()].split(|&byte| byte == b'.').skip(1).map(move |name| {
            end += ".".len() + name.len();
            Span::new(end - name.len()..end)
        })
    }
}

/// A mistake that Go's parser accepts, and that fails only if execution reaches it.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    UndefinedVariable,
    NotAFunction,
    NilCommand,
    IntOverflow,
    Complex,
}

/// A range of bytes in the source.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// The parser refuses a source whose offsets do not fit.
    #[inline]
    pub(crate) fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A node of an [`Arena`].
pub(crate) struct Id<T>(u32, PhantomData<fn() -> T>);

/// Nodes that follow each other in an [`Arena`].
pub(crate) struct Run<T>(Span, PhantomData<fn() -> T>);

pub(crate) struct Arena<T> {
    nodes: Vec<T>,
    /// The members of the runs that are still being parsed, innermost last.
    open: Vec<T>,
}

impl<T: Clone> Arena<T> {
    #[inline]
    pub(crate) fn add(&mut self, node: T) -> Id<T> {
        self.nodes.push(node);
        Id(self.nodes.len() as u32 - 1, PhantomData)
    }

    /// Starts a run. Other runs may begin and end before [`Self::finish`] is given the mark.
    #[inline]
    pub(crate) fn begin(&self) -> usize {
        self.open.len()
    }

    #[inline]
    pub(crate) fn push(&mut self, member: T) {
        self.open.push(member);
    }

    #[inline]
    pub(crate) fn finish(&mut self, mark: usize) -> Run<T> {
        let start = self.nodes.len();
        match &self.open[mark..] {
            [] => {}
            // Most runs are this short, and a copy of a fixed size needs no call.
            [only] => self.nodes.push(only.clone()),
            [first, second] => self.nodes.extend([first.clone(), second.clone()]),
            members => self.nodes.extend_from_slice(members),
        }
        self.open.truncate(mark);
        Run(Span::new(start..self.nodes.len()), PhantomData)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.nodes.iter()
    }

    fn take(&mut self) -> Self {
        let nodes = match self.nodes.len() {
            ..=MOST_SPARE_NODES => self.nodes.drain(..).collect(),
            _ => take(self).nodes,
        };
        Self { nodes, open: Vec::new() }
    }
}

impl<T> Run<T> {
    pub(crate) fn is_empty(self) -> bool {
        self.0.start == self.0.end
    }
}

impl<T> Index<Id<T>> for Arena<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id<T>) -> &T {
        &self.nodes[id.0 as usize]
    }
}

impl<T> Index<Run<T>> for Arena<T> {
    type Output = [T];

    #[inline]
    fn index(&self, run: Run<T>) -> &[T] {
        &self.nodes[run.0.range()]
    }
}

// These traits are implemented by hand, since deriving them would require them of `T` too.

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self { nodes: Vec::new(), open: Vec::new() }
    }
}

impl<T> Default for Run<T> {
    fn default() -> Self {
        Self(Span::new(0..0), PhantomData)
    }
}

impl<T> Copy for Run<T> {}

impl<T> Clone for Run<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}
