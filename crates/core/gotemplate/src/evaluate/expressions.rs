//! Fields, calls and pipelines.

use hydrant_diag::Result;
use smallvec::SmallVec;

use super::errors::{FieldFault, fault_error};
use super::place::Step;
use super::{Context, Frame, MissingKey, Operand, operand_of};
use crate::syntax::tree::{Expression, Kind, Names, Run, Span};
use crate::{Arguments, Function, Str, Value};

/// Copying or scanning this much of a string counts as one step.
const BYTES_PER_STEP: usize = 32;

/// Names are read from the source each time. Those of real charts are too short to count.
const NAME_BYTES_PER_STEP: usize = 128;

/// A call takes about as long as this many turns of an empty loop.
const STEPS_PER_CALL: usize = 4;

/// The arguments of a call, as they are evaluated.
#[derive(Default)]
struct Gathered {
    values: SmallVec<[Value; 6]>,
    literals: u64,
    missing: u64,
    receivers: usize,
}

impl Gathered {
    fn for_method(receiver: Value) -> Self {
        Self { values: SmallVec::from_iter([receiver]), receivers: 1, ..Self::default() }
    }

    #[inline]
    fn push(&mut self, operand: Operand) {
        if operand.is_none() {
            self.missing |= Arguments::bit(self.values.len());
        }
        self.values.push(operand.unwrap_or_default());
    }
}

impl Context<'_> {
    #[inline(always)]
    pub(super) fn evaluate(&mut self, frame: &Frame, expression: &Expression) -> Result<Operand> {
        if self.follows_reads {
            return self.compute_with_reads(frame, expression);
        }
        self.compute(frame, expression)
    }

    pub(super) fn compute(&mut self, frame: &Frame, expression: &Expression) -> Result<Operand> {
        let tree = frame.tree;
        let span = expression.span;
        Ok(match expression.kind {
            Kind::Nil => None,
            Kind::Bool(truth) => Some(Value::Bool(truth)),
            Kind::Int(number) => Some(Value::Int(number)),
            Kind::Float(number) => Some(Value::Float(number)),
            Kind::String(literal) => Some(Value::String(tree.string(literal))),
            Kind::Variable(slot) => self.variable(frame, slot).clone(),
            Kind::Fields { slot, names } => {
                let root = self.variable(frame, slot).clone();
                return self.fields(frame, root, names, span);
            }
            Kind::Chain { base, names } => {
                let root = self.evaluate(frame, &tree.expressions[base])?;
                return self.fields(frame, root, names, span);
            }
            Kind::Pipeline(stages) => return self.pipeline(frame, &tree.expressions[stages]),
            Kind::Bind { slot, value } => {
                let operand = self.stage(frame, &tree.expressions[value])?;
                self.set(frame, slot, operand.clone());
                operand
            }
            _ => return self.call(frame, expression, None),
        })
    }

    /// Evaluates the first stage of a pipeline, or its only one.
    #[inline]
    pub(super) fn stage(&mut self, frame: &Frame, expression: &Expression) -> Result<Operand> {
        Ok(self.evaluate(frame, expression)?.and_then(operand_of))
    }

    fn pipeline(&mut self, frame: &Frame, stages: &[Expression]) -> Result<Operand> {
        let [first, rest @ ..] = stages else { return Ok(None) };
        let is_hashed = matches!(
            rest.first().map(|next| &next.kind),
            Some(Kind::Call { function: Function { name: "sha256sum", .. }, .. })
        );
        let was_hashing = self.places.is_hashing;
        self.places.is_hashing |= is_hashed;
        let operand = self.stage(frame, first);
        self.places.is_hashing = was_hashing;
        let mut operand = operand?;
        for stage in rest {
            operand = self.call(frame, stage, Some(operand))?;
        }
        Ok(operand)
    }

    /// Evaluates an expression that can take arguments. `piped` is the last argument.
    fn call(
        &mut self,
        frame: &Frame,
        call: &Expression,
        piped: Option<Operand>,
    ) -> Result<Operand> {
        let tree = frame.tree;
        let (function, mut gathered, arguments) = match call.kind {
            Kind::Call { function, arguments } => (function, Gathered::default(), arguments),
            Kind::Method { receiver, name_end, arguments } => {
                let receiver = &tree.expressions[receiver];
                let name = &tree.text(Span::new(receiver.span.range().end + 1..name_end as usize));
                self.unreported_steps += name.len() / NAME_BYTES_PER_STEP;
                let failure = |fault| frame.field_error(fault, receiver.span.range(), name);
                match self.evaluate(frame, receiver)? {
                    None if self.missing_key != MissingKey::Error => return Ok(None),
                    None | Some(Value::Nil) => return Err(failure(FieldFault::Unset)),
                    Some(value) => match method_of(&value, name) {
                        Some(method) => (method, Gathered::for_method(value), arguments),
                        None => return Err(failure(FieldFault::NoMethod)),
                    },
                }
            }
            Kind::ShortCircuit { stop_at, arguments } => {
                return self.short_circuit(frame, stop_at, arguments, piped, call.span);
            }
            _ => return Err(fault_error(frame, call)),
        };
        for argument in &tree.expressions[arguments] {
            if matches!(argument.kind, Kind::Int(_) | Kind::Float(_)) {
                gathered.literals |= Arguments::bit(gathered.values.len());
            }
            gathered.push(self.evaluate(frame, argument)?);
        }
        let is_piped = piped.is_some();
        if let Some(piped) = piped {
            gathered.push(piped);
        }
        if self.follows_reads {
            return self.invoke_with_reads(frame, function, &gathered, call.span, is_piped);
        }
        self.invoke(frame, function, &gathered, call.span).map(operand_of)
    }

    #[cold]
    fn invoke_with_reads(
        &mut self,
        frame: &Frame,
        function: &Function,
        gathered: &Gathered,
        span: Span,
        is_piped: bool,
    ) -> Result<Operand> {
        let values = &gathered.values;
        let flows = self.track(|tracking, _| tracking.reads.begin_call(values.len(), is_piped));
        let result = self.invoke(frame, function, gathered, span)?;
        self.track(|tracking, _| {
            tracking.reads.end_call(function.name, values, flows.unwrap_or_default(), &result);
        });
        Ok(operand_of(result))
    }

    #[inline]
    fn invoke(
        &mut self,
        frame: &Frame,
        function: &Function,
        gathered: &Gathered,
        span: Span,
    ) -> Result<Value> {
        let mut arguments = Arguments::new(&gathered.values);
        arguments.literals = gathered.literals;
        arguments.missing = gathered.missing;
        arguments.receivers = gathered.receivers;
        self.places.run.steps.push(Step::Call(span.range().start));
        let result = (function.call)(self, arguments);
        self.places.run.steps.pop();
        result
            .and_then(|value| self.pay_for(&gathered.values, &value).map(|()| value))
            .map_err(|error| self.failed_call(frame, error, Some(function.name), span))
    }

    /// Charges steps by size, so that no loop can keep doubling a result or reading a large text.
    #[inline]
    fn pay_for(&mut self, arguments: &[Value], result: &Value) -> Result<()> {
        let bytes = match result {
            Value::String(text) => text.len(),
            Value::List(list) => size_of_val::<[Value]>(list),
            _ => 0,
        };
        self.check_size(bytes)?;
        let read: usize =
            arguments.iter().filter_map(Value::as_string).map(|text| text.len()).sum();
        self.spend(STEPS_PER_CALL + (read + bytes) / BYTES_PER_STEP)
    }

    fn short_circuit(
        &mut self,
        frame: &Frame,
        stop_at: bool,
        arguments: Run<Expression>,
        piped: Option<Operand>,
        span: Span,
    ) -> Result<Operand> {
        let mut last = None;
        for argument in &frame.tree.expressions[arguments] {
            let operand = self.stage(frame, argument)?;
            if operand.as_ref().is_some_and(Value::is_true) == stop_at {
                return Ok(operand);
            }
            last = Some(operand);
        }
        piped.or(last).ok_or_else(|| frame.lacks_arguments(span))
    }

    /// Follows `names`, which are the end of `span`, from `operand`.
    fn fields(
        &mut self,
        frame: &Frame,
        mut operand: Operand,
        names: Names,
        span: Span,
    ) -> Result<Operand> {
        self.unreported_steps += names.0.range().len() / NAME_BYTES_PER_STEP;
        for place in names.spans(&frame.tree.source) {
            let name = &frame.tree.text(place);
            // Nearly every field is a key that a plain map has.
            if let Some(Value::Map(map)) = &operand
                && map.go_type().methods.is_empty()
                && let Some(found) = map.lookup(name)
            {
                operand = Some(found);
                continue;
            }
            let field = match &operand {
                None if self.missing_key != MissingKey::Error => break,
                None => Err(FieldFault::Unset),
                Some(value) => match method_of(value, name) {
                    Some(method) => Ok(Some(self.property(frame, method, value, span)?)),
                    None => self.field(value, name),
                },
            };
            operand = field.map_err(|fault| {
                frame.field_error(fault, span.range().start..place.range().start - 1, name)
            })?;
        }
        Ok(operand)
    }

    /// Calls a method that is written like a field.
    #[inline(never)]
    fn property(
        &mut self,
        frame: &Frame,
        method: &Function,
        receiver: &Value,
        span: Span,
    ) -> Result<Value> {
        self.invoke(frame, method, &Gathered::for_method(receiver.clone()), span)
    }

    #[inline]
    fn field(&self, value: &Value, name: &Str) -> Result<Operand, FieldFault> {
        match value {
            Value::Map(map) => match (map.lookup(name), self.missing_key) {
                (None, MissingKey::Zero) => Ok(Some(map.go_type().element.zero())),
                (None, MissingKey::Error) => Err(FieldFault::NoKey(map.keys())),
                (found, _) => Ok(found),
            },
            Value::Object(object) => match object.field(&name.to_str_lossy()) {
                None => match object.underlying() {
                    Some(map @ Value::Map(_)) => self.field(&map, name),
                    _ => Err(FieldFault::NoField(value.clone())),
                },
                found => Ok(found),
            },
            Value::Nil => Err(FieldFault::Unset),
            _ => Err(FieldFault::NoField(value.clone())),
        }
    }
}

/// A method hides a map's key of the same name.
#[inline]
fn method_of(value: &Value, name: &Str) -> Option<&'static Function> {
    value.methods().iter().find(|method| *name == method.name)
}
