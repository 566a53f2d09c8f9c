//! Bytecode as text, beside its source lines.

use std::fmt::Write;

use super::{Code, Initial, Op, Operand, Operands, Search, Slot, Unit};
use crate::syntax::{Symbol, Type};
use crate::value::{Context, Value, quoted, text_of};

/// Lists every function of a unit. A temporary is `t0`, `t1`, …, and a global is `@name`.
pub fn disassemble(unit: &Unit, cx: &dyn Context) -> String {
    let properties = unit.classes.iter().flat_map(|class| &class.properties);
    let initializers = properties.filter_map(|property| match &property.initial {
        Initial::Method(code) => Some(code),
        _ => None,
    });
    let all = [&unit.main].into_iter().chain(&unit.functions).chain(initializers);
    let listings: Vec<String> = all.map(|code| Listing { unit, code, cx }.text()).collect();
    listings.join("\n")
}

struct Listing<'a> {
    unit: &'a Unit,
    code: &'a Code,
    cx: &'a dyn Context,
}

impl Listing<'_> {
    fn text(&self) -> String {
        let code = self.code;
        let mut text =
            format!("{} (slots: {})\n", code.name.text(self.cx.symbols()), code.frame_size);
        let mut shown_line = None;
        for (pc, (&op, span)) in code.ops.iter().zip(&code.spans).enumerate() {
            let line = code.source.line_index(span.start as usize);
            if shown_line.replace(line) != Some(line) {
                let source = code.source.text()[code.source.line_range(line)].trim();
                _ = writeln!(text, "{}", format!("{:>5} | {source:.120}", line + 1).trim_end());
            }
            let debug = format!("{op:?}");
            let mnemonic = debug.split(' ').next().unwrap_or_default();
            _ = writeln!(
                text,
                "{}",
                format!("{pc:>12}  {mnemonic:<14}{}", self.detail(op)).trim_end()
            );
        }
        text
    }

    fn detail(&self, op: Op) -> String {
        use Op::*;
        let value = |operand| self.operand(operand);
        let unless = |when| if when { "if" } else { "unless" };
        let action = match op {
            Enter => self.join(self.code.defaulted.iter().map(|&slot| Operand::Slot(slot))),
            Loop | DestroyLocals => String::new(),
            Jump { to } => format!("to {to}"),
            JumpIf { condition, when, to } => {
                format!("to {to} {} {}", unless(when), value(condition))
            }
            JumpCompare { op, left, right, when, to } => {
                format!("to {to} {} {} {} {}", unless(when), value(left), op.text(), value(right))
            }
            Return { src } | Move { src, .. } | Snapshot { src, .. } | Destroy { src, .. } => {
                value(src)
            }
            Convert { src, ty, .. } | Copy { src, ty, .. } => {
                format!("{}({})", self.ty(ty), value(src))
            }
            Assign { dst, src, .. } => format!("{} = {}", self.slot(dst), value(src)),
            Default { ty, .. } => self.ty(ty),
            Release { slot } | Created { base: slot } | Destroyed { base: slot } => self.slot(slot),
            Unary { op, src, .. } => format!("{}{}", op.text(), value(src)),
            Binary { op, left, right, .. } => {
                format!("{} {} {}", value(left), op.text(), value(right))
            }
            MakeVector { axes: args, .. }
            | CallValue { args, .. }
            | CallHandler { args, .. }
            | CallPart { args, .. } => self.list(args),
            Append { array, src } | Grow { array, size: src } => {
                format!("{}, {}", self.slot(array), value(src))
            }
            GetGlobal { global, .. } => self.global(global),
            SetGlobal { global, src } => format!("{} = {}", self.global(global), value(src)),
            SizeGlobal { global, size } => format!("{}, {}", self.global(global), value(size)),
            GetMember { holder, name, .. } => format!("{}.{}", value(holder), self.name(name)),
            SetMember { holder, name, src, .. } | DeclareMember { holder, name, src, .. } => {
                format!("{}.{} = {}", value(holder), self.name(name), value(src))
            }
            Initialize { name, src } => format!("self.{} = {}", self.name(name), value(src)),
            GetIndex { holder, keys, .. } => format!("{}[{}]", value(holder), self.list(keys)),
            SetIndex { holder, keys, src, .. } | DeclareEntry { holder, keys, src, .. } => {
                format!("{}[{}] = {}", value(holder), self.list(keys), value(src))
            }
            Walk { state, src } => format!("{} = {}", self.slot(state), value(src)),
            Next { state, exit, .. } => format!("next of {}, else to {exit}", self.slot(state)),
            Call { name, args, .. } | CallMethod { name, args, .. } => {
                format!("{}({})", self.name(name), self.list(args))
            }
            CallScoped { name, args, from, .. } => {
                let from =
                    if let Search::From(namespace) = from { self.name(namespace) } else { "super" };
                format!("{from}::{}({})", self.name(name), self.list(args))
            }
            Create { class, name, .. } => format!("{}({})", self.name(class), self.join(name)),
        };
        match op.result() {
            Some(dst) => format!("{} = {action}", self.slot(dst)),
            None => action,
        }
    }

    fn name(&self, name: Symbol) -> &str {
        &self.cx.symbols()[name]
    }

    fn ty(&self, ty: Type) -> String {
        ty.name(self.cx.symbols())
    }

    fn global(&self, index: u32) -> String {
        let found = self.unit.globals.iter().find(|used| used.global.index == index);
        format!("@{}", found.map_or("?", |used| self.name(used.name)))
    }

    fn slot(&self, slot: Slot) -> String {
        match self.code.locals.get(slot as usize) {
            _ if self.code.created_locals == Some(slot) => "(local objects)".to_owned(),
            Some(&(name, _)) => self.name(name).to_owned(),
            None => format!("t{}", slot as usize - self.code.locals.len()),
        }
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Slot(slot) | Operand::Take(slot) => self.slot(slot),
            Operand::Constant(index) => match &self.code.constants[index as usize] {
                Value::Void => "void".to_owned(),
                Value::Object(_) => "null".to_owned(),
                Value::String(text) => quoted(text),
                other => text_of(other, self.cx).map(|text| text.to_string()).unwrap_or_default(),
            },
        }
    }

    fn list(&self, operands: Operands) -> String {
        self.join(self.code.operands(operands).iter().copied())
    }

    fn join(&self, operands: impl IntoIterator<Item = Operand>) -> String {
        operands.into_iter().map(|operand| self.operand(operand)).collect::<Vec<_>>().join(", ")
    }
}
