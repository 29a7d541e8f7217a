//! Output and control flow.

use hydrant_diag::{Result, bail};

use super::place::Step;
use super::{Context, Frame, Operand};
use crate::syntax::tree::{Arm, Expression, Id, Kind, Loop, Run, Statement};
use crate::{Value, format};

/// How a list of statements ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Normal,
    Break,
    Continue,
}

impl Context<'_> {
    pub(super) fn statements(&mut self, frame: &Frame, run: Run<Statement>) -> Result<Flow> {
        let tree = frame.tree;
        let statements = &tree.statements[run];
        // The next call or loop iteration reports these steps to the budget.
        self.unreported_steps += statements.len();
        for statement in statements {
            let mut flow = Flow::Normal;
            match *statement {
                Statement::Text(span) => {
                    self.track(|tracking, start| tracking.text(frame, span, start));
                    let text = &tree.source[span.range()];
                    // The few lines after a CRD's schema then fit without another copy.
                    self.out.reserve(text.len() + text.len() / 16);
                    self.out.extend_from_slice(text);
                }
                Statement::Print(expression) => self.print(frame, &tree.expressions[expression])?,
                Statement::Silent(expression) => {
                    self.evaluate(frame, &tree.expressions[expression])?;
                    self.track(|tracking, _| tracking.silent());
                }
                Statement::Choice(arms) => flow = self.choose(frame, &tree.arms[arms])?,
                Statement::Loop(range) => flow = self.range(frame, &tree.loops[range])?,
                Statement::Template { name, data } => self.template(frame, name, data)?,
                Statement::Break => flow = Flow::Break,
                Statement::Continue => flow = Flow::Continue,
            }
            if flow != Flow::Normal {
                return Ok(flow);
            }
        }
        Ok(Flow::Normal)
    }

    fn print(&mut self, frame: &Frame, expression: &Expression) -> Result<()> {
        let value = self.evaluate(frame, expression)?.unwrap_or_default();
        self.track(|tracking, start| tracking.print(frame, expression.span, start));
        format::append_as_action(&mut self.out, &value, self.limits)
            .map_err(|error| frame.place(error, expression.span))
    }

    fn choose(&mut self, frame: &Frame, arms: &[Arm]) -> Result<Flow> {
        for arm in arms {
            if let Some(condition) = arm.condition {
                let condition = &frame.tree.expressions[condition];
                let operand = self.evaluate(frame, condition)?;
                self.track(|tracking, at| tracking.condition(frame, condition.span, at, arm.dot));
                if !operand.as_ref().is_some_and(Value::is_true) {
                    continue;
                }
                if let Some(dot) = arm.dot {
                    self.set(frame, dot, operand);
                }
            }
            return self.statements(frame, arm.body);
        }
        Ok(Flow::Normal)
    }

    #[inline(never)]
    fn range(&mut self, frame: &Frame, range: &Loop) -> Result<Flow> {
        let expression = &frame.tree.expressions[range.collection];
        let collection = self.evaluate(frame, expression)?.unwrap_or_default().into_underlying();
        let flows = self.track(|tracking, _| tracking.silent()).filter(|_| self.follows_reads);
        let turns = turns_of(&collection, range.key.is_some());
        let (mut is_empty, outer_steps) = (true, self.places.depth());
        for (key, element) in turns.map_err(|error| frame.place(error, expression.span))? {
            is_empty = false;
            (self.spend(1).and_then(|()| self.check_size(self.out.len())))
                .map_err(|error| frame.place(error, expression.span))?;
            if self.places.seed.is_some() {
                let (key, element) = (key.clone(), element.clone());
                self.places.run.steps.push(Step::Iteration { key, element });
            }
            if let (Some(tracking), Some(flows)) = (&mut self.tracking, &flows) {
                tracking.reads.turn(flows, &collection, (&key, &element), frame, range);
            }
            if let Some(slot) = range.key {
                self.set(frame, slot, Some(key));
            }
            if let Some(slot) = range.element {
                self.set(frame, slot, Some(element.clone()));
            }
            self.set(frame, range.dot, Some(element));
            let flow = self.statements(frame, range.body)?;
            self.places.run.steps.truncate(outer_steps);
            if flow == Flow::Break {
                break;
            }
        }
        // A `break` in the `else` of an inner range ends that range, and not the outer one.
        match is_empty.then(|| self.statements(frame, range.otherwise)).transpose()? {
            Some(Flow::Continue) => Ok(Flow::Continue),
            _ => Ok(Flow::Normal),
        }
    }

    #[inline(never)]
    fn template(
        &mut self,
        frame: &Frame,
        name: Id<Expression>,
        data: Id<Expression>,
    ) -> Result<()> {
        let Expression { kind: Kind::String(name), span } = &frame.tree.expressions[name] else {
            bail!("a template's name must be a string");
        };
        let data: Operand = self.stage(frame, &frame.tree.expressions[data])?;
        self.track(|tracking, _| tracking.reads.data = tracking.silent());
        self.places.run.steps.push(Step::Call(span.range().start));
        let outcome = self.call_template(&frame.tree.string(*name), data);
        self.places.run.steps.pop();
        outcome.map_err(|error| self.failed_call(frame, error, None, *span))
    }
}

type Turns<'v> = Box<dyn Iterator<Item = (Value, Value)> + 'v>;

/// The key and the element of each iteration. A map's entries are fixed before the loop starts.
fn turns_of(collection: &Value, needs_keys: bool) -> Result<Turns<'_>> {
    fn numbered<'v>(elements: impl Iterator<Item = Value> + 'v) -> Turns<'v> {
        Box::new(elements.enumerate().map(|(index, element)| (index.into(), element)))
    }
    Ok(match *collection {
        Value::Nil => numbered(std::iter::empty()),
        Value::List(ref list) => numbered(list.iter().cloned()),
        Value::Bytes(ref bytes) => numbered(bytes.iter().copied().map(Value::Byte)),
        Value::Map(ref map) => {
            Box::new(map.entries().into_iter().map(|(key, value)| (key.into(), value)))
        }
        _ if needs_keys && collection.as_integer().is_some() => {
            bail!("range over a number sets one variable, not two")
        }
        Value::Int(count) => numbered((0..count).map(Value::Int)),
        Value::Int64(count) => numbered((0..count).map(Value::Int64)),
        Value::Uint64(count) => numbered((0..count).map(Value::Uint64)),
        Value::Byte(count) => numbered((0..count).map(Value::Byte)),
        _ => bail!("range cannot iterate over a value of type {}", collection.type_name()),
    })
}
