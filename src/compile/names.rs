//! The names that compiled code refers to, which must not be freed while it lives.

use super::{Code, FunctionName, OperandRole, Param, Projection, Search};
use crate::syntax::Marks;
use crate::value::{Value, Walk};

impl Code {
    pub fn mark_names(&self, marks: &mut Marks) {
        self.name.mark_names(marks);
        marks.add_type(self.signature.result);
        self.signature.params.iter().for_each(|param| param.mark_names(marks));
        for &(name, ty) in &self.locals {
            marks.add(name);
            marks.add_type(ty);
        }
        self.constants.iter().for_each(|constant| mark_constant(constant, marks));
        for projection in &self.projections {
            if let Projection::Const(name) | Projection::Member { name, .. } = projection {
                marks.add(*name);
            }
        }
        for op in &self.ops {
            op.for_each_role(|role| match role {
                OperandRole::Name(name) | OperandRole::Search(Search::From(name)) => {
                    marks.add(name)
                }
                OperandRole::Search(Search::After(caller)) => caller.mark_names(marks),
                OperandRole::Type(ty) => marks.add_type(ty),
                _ => {}
            });
        }
    }
}

impl FunctionName {
    pub fn mark_names(self, marks: &mut Marks) {
        marks.extend([self.namespace, Some(self.name), self.event_target].into_iter().flatten());
    }
}

impl Param {
    pub fn mark_names(&self, marks: &mut Marks) {
        marks.add(self.name);
        marks.add_type(self.ty);
        self.default.iter().for_each(|default| mark_constant(default, marks));
    }
}

pub fn mark_constant(constant: &Value, marks: &mut Marks) {
    Walk::default().through(constant, |value| value.for_each_name(|name| marks.add(name)));
}
