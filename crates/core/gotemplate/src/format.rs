//! Go's `fmt` over [`Value`]. Each function fails only at a limit.
#![allow(unused_variables, clippy::unimplemented)]
use crate::{Str, Value};
use hydrant_diag::{Limits, Result};

/// Appends `%v`.
pub fn append(out: &mut Vec<u8>, value: &Value, limits: &Limits) -> Result<()> {
    unimplemented!()
}
/// `%v`. A string is not copied.
pub fn to_string(value: &Value, limits: &Limits) -> Result<Str> {
    unimplemented!()
}
/// `fmt.Sprint`.
pub fn sprint(values: &[Value], limits: &Limits) -> Result<Vec<u8>> {
    unimplemented!()
}
/// `fmt.Sprintf`.
pub fn sprintf(format: &[u8], values: &[Value], limits: &Limits) -> Result<Vec<u8>> {
    unimplemented!()
}

impl std::fmt::Debug for Value {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.type_name())
    }
}
