//! Text to trees.
//!
//! One recursive descent over the bytes builds the nodes. There is no stream of tokens: the only
//! thing that needs one, a key that is known as such only at its `:`, is parsed as a value first
//! and then handed to the mapping that it opens.

mod block;
mod comments;
mod cursor;
mod diagnose;
mod entries;
mod flow;
mod kyaml;
mod properties;
mod scalars;
mod schemas;
mod source;
mod stream;
mod verbatim;

use bytes::Bytes;
use hydrant_diag::{Limits, Result};

pub(crate) use self::cursor::check_nesting;
pub use self::schemas::SchemaForm;
use self::source::SourceText;
pub use self::source::{decode_text, decode_text_lossy};
use crate::{Comments, Dialect, KYAML, Node, Scalar, pasted};

/// Every document of a stream; an empty one is a null node. The caller adds `.in_file(…)`.
/// Aliases are expanded and `<<` is merged.
pub fn parse_all(source: impl AsRef<[u8]>, dialect: Dialect, limits: &Limits) -> Result<Vec<Node>> {
    Reader::new(dialect, limits).all(source)
}

/// The first document, or null. Like Go's `Unmarshal`, it does not look at what follows.
pub fn parse_first(source: impl AsRef<[u8]>, dialect: Dialect, limits: &Limits) -> Result<Node> {
    Reader::new(dialect, limits).first(source)
}

/// Like [`parse_first`], past any empty documents, such as a licence between two `---`. It is for
/// files that a tool refuses when they are empty.
pub fn parse_first_filled(
    source: impl AsRef<[u8]>,
    dialect: Dialect,
    limits: &Limits,
) -> Result<Node> {
    let is_filled = |node: &Node| !matches!(node.resolve(dialect), Some(Scalar::Null));
    let first = parse_first(&source, dialect, limits)?;
    if is_filled(&first) {
        return Ok(first);
    }
    Ok(parse_all(source, dialect, limits)?.into_iter().find(is_filled).unwrap_or(first))
}

/// What to do with a key that a mapping has twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Duplicates {
    LastWins,
    Refuse,
    Keep,
}

/// A document with the comments that belong to none of its nodes.
#[derive(Debug, Clone, Default)]
pub struct Document {
    pub root: Node,
    pub comments: Comments,
}

/// Parsing with options.
#[derive(Debug, Clone, Copy)]
pub struct Reader {
    dialect: Dialect,
    limits: Limits,
    duplicates: Duplicates,
    keeps_comments: bool,
    merges: bool,
    schemas: SchemaForm,
    shares_anchors: bool,
    takes_any_key: bool,
    keeps_aliases: bool,
}

impl Reader {
    pub fn new(dialect: Dialect, limits: &Limits) -> Self {
        let duplicates = match dialect {
            Dialect::V2 => Duplicates::LastWins,
            Dialect::V3 => Duplicates::Refuse,
        };
        // Only go-yaml v3 lets an alias reach into an earlier document.
        let shares_anchors = dialect == Dialect::V3;
        Self {
            dialect,
            limits: *limits,
            duplicates,
            keeps_comments: false,
            merges: true,
            schemas: SchemaForm::Tree,
            shares_anchors,
            takes_any_key: false,
            keeps_aliases: false,
        }
    }

    /// As kyaml reads a stream, which it cuts into documents first. It takes any key, also twice,
    /// and may leave a `<<`, so each tree needs [`Node::settle_keys`] before it becomes JSON.
    pub fn kyaml(limits: &Limits) -> Self {
        let reader = Self::new(KYAML, limits).with_duplicates(Duplicates::Keep).without_merging();
        Self { shares_anchors: false, takes_any_key: true, ..reader }
    }

    /// Keeps anchors, and makes each alias a scalar that stands for itself. The documents then
    /// suit only [`crate::emit`].
    #[must_use]
    pub fn with_aliases(self) -> Self {
        Self { keeps_aliases: true, ..self }
    }

    #[must_use]
    pub fn with_comments(self) -> Self {
        Self { keeps_comments: true, ..self }
    }

    #[must_use]
    pub fn with_duplicates(self, duplicates: Duplicates) -> Self {
        Self { duplicates, ..self }
    }

    /// Leaves `<<` as a key.
    #[must_use]
    pub fn without_merging(self) -> Self {
        Self { merges: false, ..self }
    }

    /// Only [`Dialect::V2`] has other forms than a tree.
    #[must_use]
    pub fn with_schemas(self, schemas: SchemaForm) -> Self {
        if self.dialect == Dialect::V2 { Self { schemas, ..self } } else { self }
    }

    pub fn all(&self, source: impl AsRef<[u8]>) -> Result<Vec<Node>> {
        Ok(self.documents(source)?.into_iter().map(|document| document.root).collect())
    }

    pub fn first(&self, source: impl AsRef<[u8]>) -> Result<Node> {
        Ok(self.first_document(source)?.root)
    }

    pub fn first_document(&self, source: impl AsRef<[u8]>) -> Result<Document> {
        Ok(self.read(SourceText::new(source.as_ref())?, 1)?.pop().unwrap_or_default())
    }

    pub fn documents(&self, source: impl AsRef<[u8]>) -> Result<Vec<Document>> {
        self.read(SourceText::new(source.as_ref())?, usize::MAX)
    }

    /// Like [`Self::all`], and a [`SchemaForm::Yaml`] shares `source` in place of a copy.
    pub fn all_sharing(&self, source: &Bytes) -> Result<Vec<Node>> {
        let documents = self.read(SourceText::shared(source)?, usize::MAX)?;
        Ok(documents.into_iter().map(|document| document.root).collect())
    }

    /// Like [`Self::first`], and shares `source` likewise.
    pub fn first_sharing(&self, source: &Bytes) -> Result<Node> {
        Ok(self.read(SourceText::shared(source)?, 1)?.pop().unwrap_or_default().root)
    }

    fn read(&self, source: SourceText<'_>, most: usize) -> Result<Vec<Document>> {
        if self.schemas != SchemaForm::Tree
            && let Ok(documents) = Parser::new(&source, self).stream(most)
        {
            return Ok(documents);
        }
        let mut documents = Parser::new(&source, &Self { schemas: SchemaForm::Tree, ..*self })
            .stream(most)
            .map_err(|error| pasted::explain(&source.text, error))?;
        if self.takes_any_key && !self.keeps_aliases {
            for Document { root, .. } in &mut documents {
                if root.has_irregular_keys() {
                    kyaml::Merger::default().visit(root)?;
                }
            }
        }
        Ok(documents)
    }
}

/// Its methods are spread over this module's files, by the part of the syntax that they read.
struct Parser<'a> {
    options: &'a Reader,
    source: &'a SourceText<'a>,
    text: &'a str,
    offset: usize,
    /// The current line, counted from 1.
    line: usize,
    line_start: usize,
    /// The column of the innermost block collection; -1 outside all.
    indent: isize,
    in_flow: bool,
    /// Whether a block collection may start here: only indentation and `-`, `?` or `:` precede.
    may_open_block: bool,
    depth: u64,
    /// The children of all open collections, so that each is allocated once, at its exact size.
    open_items: Vec<Node>,
    open_entries: Vec<Option<(Node, Node)>>,
    scratch: String,
    has_unread_schema: bool,
    anchors: properties::Anchors<'a>,
    tag_prefixes: foldhash::HashMap<&'a str, String>,
    comments: comments::Unplaced,
}

impl<'a> Parser<'a> {
    fn new(source: &'a SourceText<'a>, options: &'a Reader) -> Self {
        Self {
            options,
            source,
            text: &source.text,
            offset: 0,
            line: 1,
            line_start: 0,
            indent: -1,
            in_flow: false,
            may_open_block: true,
            depth: 0,
            open_items: Vec::new(),
            open_entries: Vec::new(),
            scratch: String::new(),
            has_unread_schema: false,
            anchors: properties::Anchors::default(),
            tag_prefixes: foldhash::HashMap::default(),
            comments: comments::Unplaced::default(),
        }
    }
}
