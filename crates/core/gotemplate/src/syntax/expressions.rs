//! Pipelines, commands and their operands.

use hydrant_diag::{Error, Result};
use hydrant_gostd::utf8;
use smallvec::SmallVec;

use super::scope::Lookup;
use super::statements::{Parser, is_keyword};
use super::tree::{Expression, Fault, Kind, Names, Run, Slot, Span};

/// The variables before a pipeline's `:=` or `=`.
struct Targets<'a> {
    variables: SmallVec<[(&'a [u8], Span); 2]>,
    is_assignment: bool,
}

impl<'a> Parser<'a> {
    /// Reads up to a `}}` or `)`. Also gives the slots of the variables that the pipeline sets.
    pub(super) fn pipeline(
        &mut self,
        most_variables: usize,
    ) -> Result<(Expression, SmallVec<[Slot; 2]>)> {
        self.scanner.skip_spaces();
        if self.scanner.peek() != Some(b'$') {
            return Ok((self.stages()?, SmallVec::new()));
        }
        let targets = self.targets(most_variables)?;
        let mut slots = SmallVec::new();
        let mut undefined = None;
        for &(name, span) in &targets.variables {
            slots.push(match self.scope.lookup(name) {
                Lookup::Found(slot) if targets.is_assignment => slot,
                _ => {
                    undefined = targets.is_assignment.then_some(span);
                    self.scope.reserve(name)
                }
            });
        }
        let mut expression = self.stages()?;
        if let Some(span) = undefined {
            return Ok((Expression { kind: Kind::Faulty(Fault::UndefinedVariable), span }, slots));
        }
        for &slot in &slots {
            self.scope.fill(slot);
            let span = expression.span;
            let value = self.tree.expressions.add(expression);
            expression = Expression { kind: Kind::Bind { slot, value }, span };
        }
        Ok((expression, slots))
    }

    fn targets(&mut self, most: usize) -> Result<Targets<'a>> {
        let mut targets = Targets { variables: SmallVec::new(), is_assignment: false };
        while self.scanner.peek() == Some(b'$') {
            let start = self.scanner.at;
            let variable = (self.variable_name()?, Span::new(start..self.scanner.at));
            self.scanner.skip_spaces();
            targets.is_assignment = self.scanner.eat(b"=");
            if targets.is_assignment || self.scanner.eat(b":=") {
                targets.variables.push(variable);
                break;
            }
            if !self.scanner.eat(b",") {
                self.scanner.at = start;
                break;
            }
            targets.variables.push(variable);
            if targets.variables.len() == most {
                let message = "too many variables: range sets up to two, and any other action one";
                return Err(self.scanner.error_at(message, start..self.scanner.at));
            }
            self.scanner.skip_spaces();
            if self.scanner.peek() != Some(b'$') {
                return Err(self.scanner.unexpected("a variable"));
            }
        }
        Ok(targets)
    }

    fn variable_name(&mut self) -> Result<&'a [u8]> {
        let start = self.scanner.at;
        self.scanner.at += 1;
        self.scanner.word()?;
        Ok(&self.scanner.source[start..self.scanner.at])
    }

    fn stages(&mut self) -> Result<Expression> {
        self.scanner.skip_spaces();
        let first = self.command(false)?;
        if !self.eat_pipe() {
            return Ok(first);
        }
        let mut range = first.span.range();
        let mark = self.tree.expressions.begin();
        self.tree.expressions.push(first);
        loop {
            let stage = self.command(true)?;
            range.end = stage.span.range().end;
            self.tree.expressions.push(stage);
            if !self.eat_pipe() {
                let kind = Kind::Pipeline(self.tree.expressions.finish(mark));
                return Ok(Expression { kind, span: Span::new(range) });
            }
        }
    }

    /// Whether another stage follows. A pipeline may end with a `|`.
    #[inline]
    fn eat_pipe(&mut self) -> bool {
        self.scanner.eat(b"|") && {
            self.scanner.skip_spaces();
            !self.at_pipeline_end()
        }
    }

    fn at_pipeline_end(&self) -> bool {
        self.scanner.peek() == Some(b')') || self.scanner.at_closing()
    }

    fn command(&mut self, is_piped: bool) -> Result<Expression> {
        let is_parenthesized = self.scanner.peek() == Some(b'(');
        let head = self.operand()?;
        if is_piped && self.is_constant(&head) {
            let message = "only a function can follow a |";
            return Err(self.scanner.error_at(message, head.span.range()));
        }
        let mut range = head.span.range();
        let mark = self.tree.expressions.begin();
        loop {
            let is_separated = self.scanner.skip_spaces();
            if self.scanner.peek() == Some(b'|') || self.at_pipeline_end() {
                break;
            }
            if !is_separated {
                return Err(self.scanner.unexpected("a space or }}"));
            }
            let argument = self.operand()?;
            range.end = self.scanner.at;
            self.tree.expressions.push(argument);
        }
        let arguments = self.tree.expressions.finish(mark);
        let kind = match head.kind {
            Kind::Nil => Kind::Faulty(Fault::NilCommand),
            _ if arguments.is_empty() && !is_piped => return Ok(head),
            Kind::Call { function, .. } if !is_parenthesized => Kind::Call { function, arguments },
            Kind::ShortCircuit { stop_at, .. } if !is_parenthesized => {
                Kind::ShortCircuit { stop_at, arguments }
            }
            Kind::Fields { slot, names } => {
                self.method(names, head.span, arguments, |names| Kind::Fields { slot, names })
            }
            Kind::Chain { base, names } => {
                self.method(names, head.span, arguments, |names| Kind::Chain { base, names })
            }
            Kind::Faulty(_) => return Ok(head),
            _ => return Ok(Expression { kind: Kind::Faulty(Fault::NotAFunction), ..head }),
        };
        Ok(Expression { kind, span: Span::new(range) })
    }

    fn is_constant(&self, operand: &Expression) -> bool {
        match operand.kind {
            Kind::Nil | Kind::Bool(_) | Kind::Int(_) | Kind::Float(_) | Kind::String(_) => true,
            Kind::Faulty(fault) => matches!(fault, Fault::IntOverflow | Fault::Complex),
            Kind::Variable(_) => &self.scanner.source[operand.span.range()] == b".",
            _ => false,
        }
    }

    /// A call of the last of `names`, on what the others lead to.
    fn method(
        &mut self,
        names: Names,
        span: Span,
        arguments: Run<Expression>,
        path: impl FnOnce(Names) -> Kind,
    ) -> Kind {
        let name = names.spans(self.scanner.source).last().unwrap_or(names.0);
        let dot = name.range().start - 1;
        let kind = path(Names(Span::new(names.0.range().start..dot)));
        let receiver = Expression { kind, span: Span::new(span.range().start..dot) };
        let name_end = name.range().end as u32;
        Kind::Method { receiver: self.tree.expressions.add(receiver), name_end, arguments }
    }

    #[inline(always)]
    fn operand(&mut self) -> Result<Expression> {
        let start = self.scanner.at;
        let kind = match self.scanner.rest() {
            [b'"' | b'`', ..] => Kind::String(self.scanner.string(&mut self.tree.strings)?),
            [b'\'', ..] => self.scanner.character()?,
            [b'0'..=b'9' | b'+' | b'-', ..] | [b'.', b'0'..=b'9', ..] => self.scanner.number()?,
            [b'.', ..] => {
                let kind = self.fields_of(self.scope.dot)?;
                if self.scanner.at == start {
                    self.scanner.at += 1;
                    self.scanner.word()?;
                }
                kind
            }
            [b'$', ..] => self.variable()?,
            [b'(', ..] => {
                let kind = self.nested(Self::parenthesized)?;
                self.chained(kind, start)?
            }
            _ => self.identifier()?,
        };
        Ok(Expression { kind, span: Span::new(start..self.scanner.at) })
    }

    fn variable(&mut self) -> Result<Kind> {
        let start = self.scanner.at;
        let name = self.variable_name()?;
        match self.scope.lookup(name) {
            Lookup::Found(slot) => self.fields_of(slot),
            Lookup::WithoutValue => self.names().map(|_| Kind::Faulty(Fault::UndefinedVariable)),
            Lookup::Unknown => {
                let name = utf8::lossy(name);
                let error = Error::new(format!("the variable {name} is not defined"))
                    .with_suggestion(&name, self.scope.names().filter(|name| name.len() > 1));
                Err(self.scanner.place(error, start..self.scanner.at))
            }
        }
    }

    #[inline(never)]
    fn parenthesized(&mut self) -> Result<Kind> {
        self.scanner.at += 1;
        let (inner, _) = self.pipeline(1)?;
        if !self.scanner.eat(b")") {
            return Err(self.scanner.unexpected(")"));
        }
        if matches!(inner.kind, Kind::Call { .. } | Kind::ShortCircuit { .. } | Kind::Pipeline(_)) {
            return Ok(inner.kind);
        }
        // Parentheses matter: they turn nil into no value, and a literal into a typed number.
        let mark = self.tree.expressions.begin();
        self.tree.expressions.push(inner);
        Ok(Kind::Pipeline(self.tree.expressions.finish(mark)))
    }

    fn identifier(&mut self) -> Result<Kind> {
        let start = self.scanner.at;
        let word = self.scanner.peek_word();
        if word.is_empty() || is_keyword(word) {
            return Err(self.scanner.unexpected("a value"));
        }
        self.scanner.finish_word(word)?;
        let arguments = Run::default();
        let call = match word {
            b"nil" => return Ok(Kind::Nil),
            b"true" | b"false" => return Ok(Kind::Bool(word == b"true")),
            b"and" | b"or" => Kind::ShortCircuit { stop_at: word == b"or", arguments },
            _ => match self.library.get(word) {
                Some(function) => Kind::Call { function, arguments },
                None => return Err(self.unknown_function(start)),
            },
        };
        self.chained(call, start)
    }

    #[cold]
    fn unknown_function(&self, start: usize) -> Error {
        let name = utf8::lossy(&self.scanner.source[start..self.scanner.at]);
        let mut error = Error::new(format!("the function {name:?} is not defined"));
        if name.starts_with(char::is_uppercase) {
            error = error.with_hint(format!("a field starts with a dot: .{name}"));
        }
        let error = error.with_suggestion(&name, self.library.names().map(|name| -> &str { name }));
        self.scanner.place(error, start..self.scanner.at)
    }

    fn fields_of(&mut self, slot: Slot) -> Result<Kind> {
        let names = self.names()?;
        Ok(if names.is_empty() { Kind::Variable(slot) } else { Kind::Fields { slot, names } })
    }

    /// `kind`, which began at `start`, with any fields that follow it.
    fn chained(&mut self, kind: Kind, start: usize) -> Result<Kind> {
        if self.scanner.peek() != Some(b'.') {
            return Ok(kind);
        }
        let span = Span::new(start..self.scanner.at);
        let names = self.names()?;
        Ok(Kind::Chain { base: self.tree.expressions.add(Expression { kind, span }), names })
    }

    /// Reads `.a.b.c`, which may be nothing.
    fn names(&mut self) -> Result<Names> {
        let start = self.scanner.at;
        while self.scanner.eat(b".") {
            let name = self.scanner.peek_word();
            if name.first().is_none_or(u8::is_ascii_digit) {
                self.scanner.at -= 1;
                break;
            }
            self.scanner.finish_word(name)?;
        }
        Ok(Names(Span::new(start..self.scanner.at)))
    }
}
