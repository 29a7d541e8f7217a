//! Makes every expression safe for the library to evaluate.

use hcl::edit::expr::{Expression, Object, ObjectKey};
use hcl::edit::template::ForTemplateExpr;
use hcl::edit::visit_mut::{self, VisitMut};

use super::{arithmetic, meter};

pub(super) struct Rewrite;

impl VisitMut for Rewrite {
    fn visit_expr_mut(&mut self, expression: &mut Expression) {
        visit_mut::visit_expr_mut(self, expression);
        arithmetic::operator_to_call(expression);
        match expression {
            Expression::Variable(_) | Expression::FuncCall(_) => meter::wrap(expression, None),
            Expression::ForExpr(each) => {
                let condition = each.cond.iter().map(|condition| &condition.expr);
                let body = each.key_expr.iter().chain([&each.value_expr]).chain(condition);
                let bytes = body.map(|part| part.to_string().len()).sum();
                meter::wrap(&mut each.intro.collection_expr, Some(bytes));
            }
            _ => {}
        }
    }

    /// The library's own visit leaves out the collection.
    fn visit_for_template_expr_mut(&mut self, each: &mut ForTemplateExpr) {
        self.visit_expr_mut(&mut each.collection_expr);
        visit_mut::visit_for_template_expr_mut(self, each);
        meter::wrap(&mut each.collection_expr, Some(each.template.to_string().len()));
    }

    /// The library's own visit leaves out keys that are expressions.
    fn visit_object_mut(&mut self, object: &mut Object) {
        let entries = std::mem::take(object).into_iter().map(|(mut key, mut value)| {
            if let ObjectKey::Expression(key) = &mut key {
                self.visit_expr_mut(key);
            }
            self.visit_expr_mut(value.expr_mut());
            (key, value)
        });
        *object = entries.collect();
    }
}
