//! Classes and structs.

use foldhash::HashSet;

use super::emitter::Emitter;
use super::file::FileCompiler;
use super::places::Path;
use super::{Class, Code, FunctionName, Initial, Link, Op, Property, PropertyKind, Unit};
use crate::syntax::ast::{self, ClassKind, Modifier, Variable};
use crate::syntax::{Symbol, Type};
use crate::value::EditMode;

impl FileCompiler<'_> {
    pub fn class(&mut self, class: &ast::Class, unit: &mut Unit) {
        let (name, span) = (class.name.symbol, class.name.span);
        if let Some(first) = class.parents.first() {
            if class.kind == ClassKind::Struct {
                self.diagnostics.error(first.span, "a struct cannot have parents");
            }
            let parents = class.parents.iter().map(|parent| parent.symbol).collect();
            unit.links.push(Link { is_listed: true, child: name, parents, span: first.span });
        }
        let mut seen = HashSet::default();
        let mut properties = Vec::new();
        for property in &class.properties {
            let ast::Name { symbol, span } = property.variable.name;
            if !seen.insert(symbol) {
                let message = format!("`{}` is declared twice", &self.scope.symbols()[symbol]);
                self.diagnostics.error(span, message);
            }
            properties.push(self.property(class, property));
        }
        if unit.classes.iter().any(|earlier| earlier.name == name) {
            let message = format!("`{}` is declared twice", &self.scope.symbols()[name]);
            self.diagnostics.error(span, message);
        }
        unit.classes.push(Class { name, kind: class.kind, properties, span });
    }

    fn property(&mut self, class: &ast::Class, property: &ast::Property) -> Property {
        let variable @ Variable { name, ty, value, .. } = property.variable;
        self.check_type(ty);
        let (mut kinds, mut modes) = (Vec::new(), Vec::new());
        for modifier in &property.modifiers {
            match modifier {
                Modifier::Lazy => kinds.push(PropertyKind::Lazy),
                Modifier::Computed => kinds.push(PropertyKind::Computed),
                Modifier::Callback => kinds.push(PropertyKind::Callback),
                Modifier::Private => modes.push(EditMode::Private),
                Modifier::Readonly => modes.push(EditMode::Readonly),
                Modifier::Writeonly => modes.push(EditMode::Writeonly),
            }
        }
        kinds.extend(property.params.as_ref().map(|it| PropertyKind::Ripple(self.params(it))));
        let is_struct = class.kind == ClassKind::Struct;
        let problem = match (&kinds[..], &modes[..]) {
            ([_, _, ..], _) => Some("a property is only one of lazy, computed, callback or ripple"),
            (_, [_, _, ..]) => Some("a property has only one of private, readonly or writeonly"),
            ([PropertyKind::Ripple(_)], _) if ty.ty != Type::Ripple => {
                Some("a method is defined outside its class, as `Class::Method`")
            }
            ([PropertyKind::Lazy | PropertyKind::Computed], _) if value.is_none() => {
                Some("this property needs `=` and the expression that works it out")
            }
            ([PropertyKind::Lazy | PropertyKind::Callback | PropertyKind::Ripple(_)], _)
                if is_struct =>
            {
                Some("a struct's field can be computed, but not lazy, a callback or a ripple")
            }
            _ => None,
        };
        problem.into_iter().for_each(|problem| self.diagnostics.error(name.span, problem));
        let kind = kinds.pop().unwrap_or(PropertyKind::Plain);
        let owner = class.name.symbol;
        let initial = match kind {
            PropertyKind::Computed => Initial::Method(self.initializer(owner, variable, false)),
            PropertyKind::Lazy => Initial::Method(self.initializer(owner, variable, true)),
            _ => self.initial(owner, variable),
        };
        let mode = modes.pop().unwrap_or_default();
        Property { name: name.symbol, ty: ty.ty, kind, mode, initial }
    }

    /// How a stored property or member of `owner` gets its first value.
    pub fn initial(&mut self, owner: Symbol, variable: Variable) -> Initial<Code> {
        let Variable { ty, value, .. } = variable;
        match value.and_then(|id| self.constant(id, ty.ty)) {
            _ if ty.size.is_some() => {}
            Some(constant) if constant.ty() == ty.ty || ty.ty.is_container() => {
                return Initial::Constant(constant);
            }
            None if value.is_none() => return Initial::Zero,
            _ => {}
        }
        Initial::Method(self.initializer(owner, variable, true))
    }

    fn initializer(&mut self, owner: Symbol, variable: Variable, stores: bool) -> Code {
        let Variable { name: ast::Name { symbol: name, span }, ty, value, .. } = variable;
        let code = self.empty_code(FunctionName::method(owner, name), Vec::new(), ty.ty, span);
        let mut emitter = Emitter::new(self, code, &[]);
        value.inspect(|&value| emitter.add_stop(emitter.ast[value].span, false));
        let mut result = emitter.initial_value(ty, value, span);
        if stores {
            let src = Path::new(false, false).hold(result).operand;
            emitter.emit(Op::Initialize { name, src }, span);
            if ty.ty.is_container() {
                // The caller must get the stored container, which may be a copy.
                emitter.discard(result, span);
                result = emitter.read_own_member(name, span);
                result = emitter.convert(result, ty.ty, span);
            }
        }
        emitter.return_value(result, span);
        emitter.finish()
    }
}
