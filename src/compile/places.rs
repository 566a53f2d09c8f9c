//! Names, members and elements: reading them, and finding them for a write.

use smallvec::SmallVec;

use super::emitter::{Emitter, Local, Typed};
use super::{Access, Global, Op, Operand, Operands, PlaceId, Projection, Slot};
use crate::syntax::ast::{Expr, ExprId, ExprKind, Name};
use crate::syntax::{Span, Symbol, Type, did_you_mean, sym};
use crate::value::{Handle, Value};

/// A value whose parts are about to be read or written. Its operand is only borrowed.
#[derive(Clone, Copy)]
pub struct Holder {
    pub value: Typed,
    pub access: Access,
    pub origin: PlaceId,
}

/// Something that can be assigned.
#[derive(Clone, Copy)]
pub enum Place {
    Local(Slot, Type),
    Global(u32, Type),
    Member(Holder, Name),
    Index(Holder, Operands),
}

enum Variable {
    Local(Local),
    Global(Global),
}

/// What a chain of places needs to know, and what it leaves to be cleaned up.
pub struct Path {
    /// Whether it leads to a plain assignment, which need not be allowed to read on the way.
    pub is_write: bool,
    /// Whether code that runs before the place is used may change a local.
    pub may_assign: bool,
    /// The temporaries that hold its holders and keys.
    pub held: SmallVec<[Slot; 4]>,
}

impl Path {
    pub fn new(is_write: bool, may_assign: bool) -> Path {
        Path { is_write, may_assign, held: SmallVec::new() }
    }

    /// Keeps a temporary alive until [`Emitter::release`].
    pub fn hold(&mut self, value: Typed) -> Typed {
        let Operand::Take(slot) = value.operand else { return value };
        self.held.push(slot);
        Typed { operand: Operand::Slot(slot), ..value }
    }
}

impl Emitter<'_, '_> {
    pub fn this(&mut self, span: Span) -> Typed {
        match self.code.signature.is_method {
            true => Typed { operand: Operand::Slot(0), ty: self.code.locals[0].1 },
            false => self.error(span, "`self` only exists inside a method"),
        }
    }

    fn variable(&mut self, name: Symbol) -> Option<Variable> {
        match self.locals.get(&name).filter(|local| local.is_visible) {
            Some(&local) => Some(Variable::Local(local)),
            None => self.file.global(name).map(Variable::Global),
        }
    }

    /// The type of the variable with this name, if there is one.
    pub fn variable_type(&mut self, name: Symbol) -> Option<Type> {
        self.variable_place(name).map(Self::type_in)
    }

    pub fn variable_place(&mut self, name: Symbol) -> Option<Place> {
        Some(match self.variable(name)? {
            Variable::Local(Local { slot, ty, .. }) => Place::Local(slot, ty),
            Variable::Global(Global { index, ty, .. }) => Place::Global(index, ty),
        })
    }

    pub fn read_name(&mut self, name: Symbol, span: Span) -> Typed {
        match self.variable(name) {
            Some(Variable::Global(Global { value: Some(value), .. })) if self.inlines_constants => {
                self.constant(value)
            }
            Some(Variable::Global(Global { index, ty, .. })) => {
                self.read(Place::Global(index, ty), span)
            }
            Some(Variable::Local(Local { slot, ty, .. })) => {
                self.read(Place::Local(slot, ty), span)
            }
            None if name == sym::PI => self.constant(Value::Float(std::f32::consts::PI)),
            None if self.file.has_function(name) => {
                self.constant(Value::Function(name, Handle::NULL))
            }
            None => self.unknown_name(name, span),
        }
    }

    pub fn unknown_name(&mut self, name: Symbol, span: Span) -> Typed {
        let text = self.name(name);
        if self.file.diagnostics.is_full() || self.file.was_skipped(text) {
            return self.unknown();
        }
        let hint = if self.locals.contains_key(&name) {
            ": it is declared further down".to_owned()
        } else if !self.file.diagnostics.wants_hint() {
            String::new()
        } else {
            let known = self.file.scope.known_names();
            let declared = self.locals.keys().copied().chain(self.file.declared_names());
            did_you_mean(text, declared.map(|it| self.name(it)).chain(known.iter().map(|it| &**it)))
        };
        self.error(span, format!("unknown name `{text}`{hint}"))
    }

    /// Reads a member or an element, without recording its place.
    pub fn read_part(&mut self, id: ExprId) -> Typed {
        let (first, Expr { kind, span, .. }) = (self.top, self.ast[id]);
        let (ExprKind::Member(inner, _) | ExprKind::Index(inner, _)) = kind else {
            return self.unknown();
        };
        let value = self.expression(inner);
        let holder = Holder { value, access: self.access(inner), origin: None };
        let place = match kind {
            ExprKind::Member(_, name) => self.member(holder, name),
            ExprKind::Index(_, keys) => {
                let keys = self.values(keys, Type::Any);
                self.index(holder, &keys, span)
            }
            _ => return value,
        };
        self.top = first;
        self.read(place, span)
    }

    pub fn read_own_member(&mut self, symbol: Symbol, span: Span) -> Typed {
        let holder = Holder { value: self.this(span), access: Access::Inside, origin: None };
        self.read(Place::Member(holder, Name { symbol, span }), span)
    }

    fn access(&self, holder: ExprId) -> Access {
        match self.ast[holder].kind {
            ExprKind::This => Access::Inside,
            _ => Access::Outside,
        }
    }

    fn member(&mut self, holder: Holder, name: Name) -> Place {
        let is_possible = match holder.value.ty {
            Type::Vector => matches!(name.symbol, sym::X | sym::Y | sym::Z),
            ty => matches!(ty, Type::Any | Type::Object | Type::Int | Type::Struct(_)),
        };
        if !is_possible {
            let (ty, text) = (self.described(holder.value.ty), self.name(name.symbol));
            self.error(
                name.span,
                format!("{ty} has no member `{text}`; a method needs `{text}()`"),
            );
        }
        Place::Member(holder, name)
    }

    fn index(&mut self, holder: Holder, keys: &[Typed], span: Span) -> Place {
        match (holder.value.ty, keys) {
            (Type::Any | Type::Table, _) => {}
            (Type::Array(_), &[key]) => _ = self.check_conversion(key, Type::Int, span),
            (Type::Array(_), _) => _ = self.error(span, "an array takes one index"),
            (Type::String, _) => _ = self.error(span, "cannot index a string: use substring(i, 1)"),
            (ty, _) => _ = self.error(span, format!("cannot index {}", self.described(ty))),
        }
        Place::Index(holder, self.operands(keys))
    }

    /// What is known of the type in a place.
    pub fn type_in(place: Place) -> Type {
        match place {
            Place::Local(_, ty) | Place::Global(_, ty) => ty,
            Place::Member(holder, _) if holder.value.ty == Type::Vector => Type::Float,
            Place::Member(..) => Type::Any,
            Place::Index(holder, _) => holder.value.ty.element().unwrap_or(Type::Any),
        }
    }

    pub fn read(&mut self, place: Place, span: Span) -> Typed {
        let (first, ty) = (self.top, Self::type_in(place));
        match place {
            Place::Local(slot, _) => {
                self.note_read(slot);
                Typed { operand: Operand::Slot(slot), ty }
            }
            Place::Global(global, _) => {
                self.produce(first, ty, span, |dst| Op::GetGlobal { dst, global })
            }
            Place::Member(Holder { value, access, .. }, name) => {
                let (holder, name) = (value.operand, name.symbol);
                self.produce(first, ty, span, |dst| Op::GetMember { dst, holder, name, access })
            }
            Place::Index(Holder { value, .. }, keys) => self
                .produce(first, ty, span, |dst| Op::GetIndex { dst, holder: value.operand, keys }),
        }
    }

    /// The place that an expression names, if it names one.
    pub fn place(&mut self, id: ExprId, path: &mut Path) -> Option<Place> {
        let Expr { kind, span, .. } = self.ast[id];
        match kind {
            ExprKind::This if self.code.signature.is_method => {
                Some(Place::Local(0, self.code.locals[0].1))
            }
            ExprKind::Name(name) => self.variable_place(name),
            ExprKind::Member(inner, name) => {
                let holder = self.holder(inner, path);
                Some(self.member(holder, name))
            }
            ExprKind::Index(inner, keys) => {
                let holder = self.holder(inner, path);
                let mut keys = self.values(keys, Type::Any);
                for key in &mut keys {
                    *key = self.protect(*key, path.may_assign, span);
                    *key = path.hold(*key);
                }
                Some(self.index(holder, &keys, span))
            }
            _ => None,
        }
    }

    /// Reads an expression, and records where its value came from.
    pub fn holder(&mut self, id: ExprId, path: &mut Path) -> Holder {
        let (access, span) = (self.access(id), self.ast[id].span);
        let is_leaf = matches!(self.ast[id].kind, ExprKind::Name(_) | ExprKind::This);
        let Some(place) = (if is_leaf {
            Some(self.place(id, path))
        } else {
            self.nested(span, |it| it.place(id, path))
        }) else {
            return Holder { value: self.unknown(), access, origin: None };
        };
        let Some(mut place) = place else {
            let value = self.expression(id);
            return Holder { value: path.hold(value), access, origin: None };
        };
        let projection = match &mut place {
            _ if let ExprKind::Name(name) = self.ast[id].kind
                && self.is_const(name) =>
            {
                Projection::Const(name)
            }
            Place::Local(slot, _) => Projection::Local(*slot),
            Place::Global(global, _) => Projection::Global(*global),
            Place::Index(Holder { value, origin, .. }, keys) => {
                Projection::Index { holder: value.operand, keys: *keys, origin: *origin }
            }
            Place::Member(Holder { value, access, origin }, Name { symbol: name, .. }) => {
                let projection = Projection::Member {
                    holder: value.operand,
                    name: *name,
                    access: *access,
                    origin: *origin,
                };
                if path.is_write && *access == Access::Outside {
                    *access = Access::Through;
                }
                projection
            }
        };
        let mut value = self.read(place, span);
        let has_parts = value.ty.is_container() || matches!(value.ty, Type::Any | Type::Vector);
        if !has_parts {
            value = self.protect(value, path.may_assign, span);
        }
        let origin = has_parts.then(|| {
            self.code.projections.push(projection);
            self.code.projections.len() as u32 - 1
        });
        Holder { value: path.hold(value), access, origin }
    }

    pub fn release(&mut self, path: Path, span: Span) {
        path.held.into_iter().rev().for_each(|slot| self.emit(Op::Release { slot }, span));
    }

    fn is_const(&mut self, name: Symbol) -> bool {
        matches!(
            self.variable(name),
            Some(
                Variable::Local(Local { is_const: true, .. })
                    | Variable::Global(Global { is_const: true, .. })
            )
        )
    }

    /// Reports a write to a constant, or to a part of one.
    pub fn check_not_const(&mut self, mut id: ExprId) {
        let mut parts = 0;
        while let ExprKind::Member(inner, _) | ExprKind::Index(inner, _) = self.ast[id].kind {
            (id, parts) = (inner, parts + 1);
        }
        if let Expr { kind: ExprKind::Name(symbol), span, .. } = self.ast[id] {
            self.check_variable_not_const(Name { symbol, span }, parts);
        }
    }

    pub fn check_variable_not_const(&mut self, Name { symbol: name, span }: Name, parts: usize) {
        let Some(ty) = self.variable_type(name) else { return };
        // Further in, the part may belong to an object, which is not the constant's.
        let is_own_part = parts == 1 && (ty.is_container() || ty == Type::Vector);
        if self.is_const(name) && (parts == 0 || is_own_part) {
            self.error(span, format!("cannot change `{}`: it is const", self.name(name)));
        }
    }
}
