//! Text, actions and the blocks that `{{end}}` closes.

use std::cell::Cell;
use std::mem::replace;
use std::ops::Range;

use bytes::Bytes;
use foldhash::HashSet;
use hydrant_diag::{Error, Limit, Limits, Result};
use hydrant_gostd::{strings, utf8};

use super::scanner::{After, Scanner};
use super::scope::Scope;
use super::tree::{Arm, Body, Expression, Id, Kind, Literal, Loop, Run, Span, Statement, Tree};
use crate::{Library, Str};

pub(super) struct Parser<'a> {
    pub(super) scanner: Scanner<'a>,
    pub(super) scope: Scope<'a>,
    pub(super) tree: Tree,
    pub(super) library: &'a Library,
    limits: &'a Limits,
    /// The definitions so far that are not blank.
    defined: HashSet<Str>,
    /// The nesting depth. Unlike the scope's, it keeps counting inside a `block`.
    depth: u64,
}

/// What stopped a list of statements. The cursor is just after the keyword.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    End,
    Else,
    EndOfFile,
}

thread_local! {
    /// The buffers of the last file. A chart has hundreds, which would each grow their own.
    static SPARE: Cell<Tree> = Cell::default();
}

pub(crate) fn parse(source: Bytes, library: &Library, limits: &Limits) -> Result<Tree> {
    if u32::try_from(source.len()).is_err() {
        return Err(Error::unsupported("a template cannot be larger than 4 GiB"));
    }
    let mut parser = Parser {
        scanner: Scanner { source: &source, at: 0, action_start: 0 },
        scope: Scope::new(),
        tree: SPARE.take(),
        library,
        limits,
        defined: HashSet::default(),
        depth: 0,
    };
    let (statements, stop) = parser.statements()?;
    if stop != Stop::EndOfFile {
        return Err(parser.misplaced("has no block to belong to"));
    }
    let main = parser.body_of(statements);
    let tree = parser.tree.take();
    SPARE.set(parser.tree);
    Ok(Tree { source, main, ..tree })
}

impl Parser<'_> {
    fn statements(&mut self) -> Result<(Run<Statement>, Stop)> {
        let mark = self.tree.statements.begin();
        let stop = loop {
            let (text, after) = self.scanner.text()?;
            if !text.is_empty() {
                self.tree.statements.push(Statement::Text(Span::new(text)));
            }
            match after {
                After::End => break Stop::EndOfFile,
                After::Comment => {}
                After::Action => {
                    if let Some(stop) = self.action()? {
                        break stop;
                    }
                }
            }
        };
        Ok((self.tree.statements.finish(mark), stop))
    }

    fn action(&mut self) -> Result<Option<Stop>> {
        self.scanner.skip_spaces();
        let keyword = self.scanner.peek_word();
        let statement = if is_keyword(keyword) {
            self.scanner.finish_word(keyword)?;
            match keyword {
                b"end" => return Ok(Some(Stop::End)),
                b"else" => return Ok(Some(Stop::Else)),
                b"define" => return self.define().map(|()| None),
                b"if" | b"with" => self.nested(|parser| parser.choice(keyword))?,
                b"range" => self.nested(Self::range)?,
                b"template" | b"block" => self.template_call(keyword == b"block")?,
                b"break" => self.loop_exit(Statement::Break)?,
                _ => self.loop_exit(Statement::Continue)?,
            }
        } else {
            let (expression, variables) = self.pipeline(1)?;
            self.scanner.close_action()?;
            let expression = self.tree.expressions.add(expression);
            if variables.is_empty() {
                Statement::Print(expression)
            } else {
                Statement::Silent(expression)
            }
        };
        self.tree.statements.push(statement);
        Ok(None)
    }

    /// Runs `parse` one level deeper, within the limit.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        (self.limits.check(Limit::Nesting, self.depth))
            .map_err(|error| self.scanner.place(error, self.scanner.at - 1..self.scanner.at))?;
        self.scope.nesting += 1;
        self.scope.most_nesting = self.scope.most_nesting.max(self.scope.nesting);
        let parsed = parse(self)?;
        self.scope.nesting -= 1;
        self.depth -= 1;
        Ok(parsed)
    }

    /// An `if` or a `with`. A chain of `else if` is flat, so its length costs no stack.
    fn choice(&mut self, keyword: &[u8]) -> Result<Statement> {
        let opening = self.keyword_span();
        let (first_slot, outer_dot) = (self.scope.next_slot(), self.scope.dot);
        let mark = self.tree.arms.begin();
        loop {
            let condition = Some(self.whole_pipeline()?);
            let first_body_slot = self.scope.next_slot();
            let dot = (keyword == b"with").then(|| self.scope.reserve(b""));
            self.scope.dot = dot.unwrap_or(outer_dot);
            let (body, stop) = self.statements()?;
            self.scope.dot = outer_dot;
            self.scope.empty_from(first_body_slot);
            self.tree.arms.push(Arm { condition, dot, body });

            self.scanner.skip_spaces();
            if stop == Stop::Else && self.scanner.peek_word() == keyword {
                self.scanner.finish_word(keyword)?;
                continue;
            }
            let body = self.otherwise(stop, opening)?;
            if !body.is_empty() {
                self.tree.arms.push(Arm { condition: None, dot: None, body });
            }
            self.scope.forget_from(first_slot);
            return Ok(Statement::Choice(self.tree.arms.finish(mark)));
        }
    }

    fn range(&mut self) -> Result<Statement> {
        let opening = self.keyword_span();
        let first_slot = self.scope.next_slot();
        let (collection, variables) = self.pipeline(2)?;
        self.scanner.close_action()?;
        let collection = self.tree.expressions.add(collection);
        let (key, element) = match variables[..] {
            [key, element] => (Some(key), Some(element)),
            _ => (None, variables.first().copied()),
        };

        let dot = self.scope.reserve(b"");
        let outer = (replace(&mut self.scope.dot, dot), replace(&mut self.scope.is_in_loop, true));
        let (body, stop) = self.statements()?;
        (self.scope.dot, self.scope.is_in_loop) = outer;
        self.scope.empty_from(dot);
        let otherwise = self.otherwise(stop, opening)?;
        self.scope.forget_from(first_slot);
        let range = Loop { collection, dot, key, element, body, otherwise };
        Ok(Statement::Loop(self.tree.loops.add(range)))
    }

    /// Reads what is left of a block after a branch: its `else`, if it has one, and its `end`.
    fn otherwise(&mut self, stop: Stop, opening: Range<usize>) -> Result<Run<Statement>> {
        let (statements, stop) = match stop {
            Stop::Else => self.scanner.close_action().and_then(|()| self.statements())?,
            _ => (Run::default(), stop),
        };
        self.end(stop, opening).map(|()| statements)
    }

    fn end(&mut self, stop: Stop, opening: Range<usize>) -> Result<()> {
        match stop {
            Stop::End => self.scanner.close_action(),
            Stop::Else => Err(self.misplaced("stands where {{end}} must")),
            Stop::EndOfFile => Err(self.scanner.error_at("this block has no {{end}}", opening)),
        }
    }

    fn loop_exit(&mut self, statement: Statement) -> Result<Statement> {
        if !self.scope.is_in_loop {
            return Err(self.misplaced("is outside of any {{range}}"));
        }
        self.scanner.close_action().map(|()| statement)
    }

    fn define(&mut self) -> Result<()> {
        if self.depth > 0 {
            let error = self.misplaced("cannot be inside another block");
            return Err(error.with_hint("an {{end}} may be missing above it"));
        }
        let opening = self.keyword_span();
        let (name, _) = self.template_name()?;
        self.scanner.close_action()?;
        self.definition(name, opening)
    }

    /// A `block` is a `template` call and a `define` in one.
    fn template_call(&mut self, is_block: bool) -> Result<Statement> {
        let opening = self.keyword_span();
        let (name, span) = self.template_name()?;
        self.scanner.skip_spaces();
        let data = if is_block || !self.scanner.at_closing() {
            self.whole_pipeline()?
        } else {
            self.scanner.close_action()?;
            self.tree.expressions.add(Expression { kind: Kind::Nil, span })
        };
        if is_block {
            self.definition(name, opening)?;
        }
        let name = self.tree.expressions.add(Expression { kind: Kind::String(name), span });
        Ok(Statement::Template { name, data })
    }

    fn template_name(&mut self) -> Result<(Literal, Span)> {
        self.scanner.skip_spaces();
        let start = self.scanner.at;
        if !matches!(self.scanner.peek(), Some(b'"' | b'`')) {
            return Err(self.scanner.unexpected("a template's name in quotes"));
        }
        Ok((self.scanner.string(&mut self.tree.strings)?, Span::new(start..self.scanner.at)))
    }

    fn definition(&mut self, name: Literal, opening: Range<usize>) -> Result<()> {
        let name = match name {
            Literal::Written(span) => Str::new(&self.scanner.source[span.range()]),
            Literal::Unquoted(string) => self.tree.strings[string].clone(),
        };
        let outer = replace(&mut self.scope, Scope::new());
        let (statements, stop) = self.nested(Self::statements)?;
        self.end(stop, opening.clone())?;
        let body = self.body_of(statements);
        self.scope = outer;
        if !body.is_blank && !self.defined.insert(name.clone()) {
            let message = format!("the template {name:?} is defined twice in this file");
            return Err(self.scanner.error_at(message, opening));
        }
        self.tree.definitions.push((name, body));
        self.tree.definition_spans.push(Span::new(opening.start..self.scanner.at));
        Ok(())
    }

    fn body_of(&self, statements: Run<Statement>) -> Body {
        let is_blank = self.tree.statements[statements].iter().all(|statement| {
            let Statement::Text(span) = statement else { return false };
            strings::trim_space(&self.scanner.source[span.range()]).is_empty()
        });
        Body {
            statements,
            slots: self.scope.most_slots,
            nesting: self.scope.most_nesting,
            is_blank,
        }
    }

    /// A pipeline that takes the rest of its action.
    fn whole_pipeline(&mut self) -> Result<Id<Expression>> {
        let (expression, _) = self.pipeline(1)?;
        self.scanner.close_action()?;
        Ok(self.tree.expressions.add(expression))
    }

    /// From the `{{` to the end of the keyword that was just read.
    fn keyword_span(&self) -> Range<usize> {
        self.scanner.action_start..self.scanner.at
    }

    #[cold]
    fn misplaced(&self, why: &str) -> Error {
        let opening = utf8::lossy(&self.scanner.source[self.keyword_span()]);
        let keyword = opening.trim_matches(|character: char| !character.is_alphabetic());
        self.scanner.error_at(format!("{{{{{keyword}}}}} {why}"), self.keyword_span())
    }
}

#[inline]
pub(super) fn is_keyword(word: &[u8]) -> bool {
    matches!(word, b"if" | b"else" | b"end" | b"with" | b"range" | b"break" | b"continue")
        || matches!(word, b"define" | b"template" | b"block")
}
