pub(crate) const FUNCTIONS: &[crate::Function] = crate::functions! {
    "not" => |value: &crate::Value| !value.is_true(),
};
