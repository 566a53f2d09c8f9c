//! Values in a line, however large they are.

use crate::syntax::sym;
use crate::value::{Handle, Value};
use crate::vm::schedule::{Callee, Request, Work};
use crate::vm::stack::literal;
use crate::vm::{Runtime, program};

const LONGEST_TEXT: usize = 1000;
const MOST_PARTS: usize = 8;

pub fn preview(vm: &Runtime, value: &Value) -> String {
    let list = |parts: &mut dyn Iterator<Item = String>, count: usize| {
        let shown = parts.take(MOST_PARTS).chain((count > MOST_PARTS).then(|| "…".to_owned()));
        format!("{{{}}}", shown.collect::<Vec<_>>().join(", "))
    };
    match value {
        Value::Array(_, array) => {
            let array = array.borrow();
            list(&mut array.iter().flatten().map(|item| outline(vm, &item)), array.count())
        }
        Value::Table(table) => {
            let table = table.borrow();
            let mut entries =
                table.iter().map(|(key, it)| format!("{}: {}", key.text(), outline(vm, &it.value)));
            list(&mut entries, table.len())
        }
        Value::Struct(name, record) => {
            let record = record.borrow();
            let fields = record.layout().fields.iter().zip(record.fields());
            let mut fields = fields
                .map(|(field, it)| format!("{}: {}", &vm.symbols[field.name], outline(vm, it)));
            vm.symbols[*name].to_owned() + &list(&mut fields, record.fields().len())
        }
        _ => outline(vm, value),
    }
}

/// The same, without the parts of a container.
fn outline(vm: &Runtime, value: &Value) -> String {
    match value {
        Value::Array(..) | Value::Table(_) | Value::Struct(..) => "{…}".to_owned(),
        Value::String(text) if text.len() > LONGEST_TEXT => {
            format!("{:?}…", &text[..text.floor_char_boundary(LONGEST_TEXT)])
        }
        Value::Object(object) if !object.is_null() => object_label(vm, *object),
        Value::Ripple(name, _) if *name != sym::NONE => vm.symbols[*name].to_owned(),
        _ => literal(value, &vm.symbols),
    }
}

fn object_label(vm: &Runtime, object: Handle) -> String {
    match vm.store.name(object) {
        name if name.is_empty() => program::describe(vm, object),
        name => format!("{} {}", program::describe(vm, object), crate::value::quoted(&name)),
    }
}

pub fn request_label(vm: &Runtime, request: &Request) -> String {
    let what = match &request.work {
        Work::Task { .. } => "task".to_owned(),
        Work::Call { callee: Callee::Symbol(name), .. } => vm.symbols[*name].to_owned(),
        Work::Call { callee: Callee::Text(name), .. } => name.to_string(),
        Work::Call { callee: Callee::Hash(hash), .. } => format!("hash {hash}"),
    };
    let left = request.due - vm.schedule.clock().time_in(request.world);
    match request.work {
        Work::Call { period: Some(period), .. } => {
            format!("{what} in {left:.0} ms, and every {period:.0} ms")
        }
        Work::Task { connection: Some(_), .. } => format!("{what}, waiting for a ripple"),
        _ if request.is_queued => format!("{what} in {left:.0} ms"),
        _ => format!("{what}, running"),
    }
}
