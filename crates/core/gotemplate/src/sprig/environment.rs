//! The environment variables that the host lets a render see. Helm removes both functions.

use hydrant_diag::Result;
use hydrant_gostd::strings::expand_variables;

use crate::{Context, Function, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "env" => |context: &mut Context, name: &str| variable(context, name),
    "expandenv" => expand,
};

fn variable(context: &Context, name: &str) -> String {
    context.host().variable(name).unwrap_or_default()
}

fn expand(context: &mut Context, text: &str) -> Result<String> {
    let mut added = 0;
    let expanded = expand_variables(text, |name| {
        let value = variable(context, name);
        added += value.len();
        context.check_size(added).is_ok().then_some(value)
    });
    context.check_size(added).map(|()| expanded)
}
