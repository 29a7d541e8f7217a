//! Tables of the functions that templates call.
//!
//! A function is an ordinary Rust function. Its parameters' types stand for Go's, and decide which
//! arguments are accepted:
//!
//! | Rust | Go |
//! | --- | --- |
//! | `&mut Context`, first | none: the host, the engine's state and the evaluator |
//! | `&Value` | `interface {}` |
//! | `&[u8]`, `&Str`, `Cow<str>` (lossy), `&str` (refuses what is not UTF-8) | `string` |
//! | `bool`, `isize`, `i64`, `u32`, `f64` | `bool`, `int`, `int64`, `uint32`, `float64` |
//! | `Map`, `List` | `map[string]interface {}`, `[]interface {}` |
//! | `&T` where `T: Object` | that struct |
//! | `&[Value]`, `Rest<T>`, last | `...interface {}`, `...T` |
//!
//! It returns anything that converts into a [`Value`], or a `Result` of that.

mod adapters;

pub use adapters::{Argument, Arguments, Callable, Receiver, Rest};
use hydrant_diag::Result;

use crate::{Context, Value};

/// A row of a table that [`functions!`](crate::functions) builds.
pub struct Function {
    pub name: &'static str,
    pub call: fn(&mut Context<'_>, Arguments<'_>) -> Result<Value>,
}

/// Builds a `&'static [Function]` from rows of `"name" | "alias" => function`.
#[macro_export]
macro_rules! functions {
    ($($($name:literal)|+ => $function:expr),* $(,)?) => {
        &[$($($crate::Function {
            name: $name,
            call: |context, arguments| $crate::Callable::invoke($function, context, arguments),
        },)+)*]
    };
}

const SLOTS: usize = 512;

/// The functions that an engine offers: a hash table that the compiler fills.
///
/// `static LIBRARY: Library = Library::new().with_all(sprig::FUNCTIONS).without("env").with(OWN);`
pub struct Library {
    /// The loader writes every page of these tables at each start, so a slot is one pointer.
    slots: [Option<&'static Function>; SLOTS],
}

/// A withdrawn function keeps its slot filled, so that the search for others goes on past it.
static WITHDRAWN: Function = Function { name: "", call: |_, _| Ok(Value::Nil) };

impl Library {
    /// The built-in functions of text/template.
    pub const fn new() -> Self {
        Self { slots: [None; SLOTS] }.with(crate::builtins::FUNCTIONS)
    }

    /// Adds `functions`, in place of any that have the same names.
    #[must_use]
    pub const fn with(mut self, mut functions: &'static [Function]) -> Self {
        while let [function, rest @ ..] = functions {
            self.slots[self.position(function.name.as_bytes())] = Some(function);
            functions = rest;
        }
        self
    }

    #[must_use]
    pub const fn with_all(mut self, mut tables: &[&'static [Function]]) -> Self {
        while let [table, rest @ ..] = tables {
            self = self.with(table);
            tables = rest;
        }
        self
    }

    #[must_use]
    pub const fn without(mut self, name: &'static str) -> Self {
        self.slots[self.position(name.as_bytes())] = Some(&WITHDRAWN);
        self
    }

    pub fn get(&self, name: &[u8]) -> Option<&'static Function> {
        self.slots[self.position(name)].filter(|function| !function.name.is_empty())
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.slots.iter().flatten().map(|function| function.name).filter(|name| !name.is_empty())
    }

    /// The slot that has `name`, or else the free one where it belongs.
    const fn position(&self, name: &[u8]) -> usize {
        let (mut hash, mut unhashed) = (0_usize, name);
        while let [byte, rest @ ..] = unhashed {
            hash = hash.wrapping_mul(31).wrapping_add(*byte as usize);
            unhashed = rest;
        }
        loop {
            match self.slots[hash % SLOTS] {
                Some(other) if !same_bytes(other.name.as_bytes(), name) => {
                    hash = hash.wrapping_add(1)
                }
                _ => return hash % SLOTS,
            }
        }
    }
}

impl Default for Library {
    fn default() -> Self {
        Self::new()
    }
}

/// `==` on slices is not `const`.
const fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    if left.len() != right.len() {
        return false;
    }
    let mut index = 0;
    while index < left.len() && left[index] == right[index] {
        index += 1;
    }
    index == left.len()
}
