//! Arithmetic as calls to functions, since the library's own panics on `1 / 0` and on overflow.

use hcl::edit::Ident;
use hcl::edit::expr::{BinaryOperator, Expression, FuncCall};
use hcl::eval::Func;

use super::arguments::{from_number, number};

pub(super) const FUNCTIONS: &[(&str, Func)] = &[
    ("_add", |given| from_number(number(&given, 0)? + number(&given, 1)?)),
    ("_subtract", |given| from_number(number(&given, 0)? - number(&given, 1)?)),
    ("_multiply", |given| from_number(number(&given, 0)? * number(&given, 1)?)),
    ("_divide", |given| from_number(number(&given, 0)? / number(&given, 1)?)),
    ("_modulo", |given| from_number(number(&given, 0)? % number(&given, 1)?)),
];

pub(super) fn operator_to_call(expression: &mut Expression) {
    let Expression::BinaryOp(operation) = expression else { return };
    let name = match *operation.operator {
        BinaryOperator::Plus => "_add",
        BinaryOperator::Minus => "_subtract",
        BinaryOperator::Mul => "_multiply",
        BinaryOperator::Div => "_divide",
        BinaryOperator::Mod => "_modulo",
        _ => return,
    };
    let operands = vec![operation.lhs_expr.clone(), operation.rhs_expr.clone()];
    *expression = FuncCall::new(Ident::new(name), operands.into()).into();
}
