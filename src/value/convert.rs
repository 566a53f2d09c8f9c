//! The conversion table.

use super::{Array, Context, Handle, Result, RippleScope, Value, Vec3, error, fail};
use super::{owned, quoted, text_of};
use crate::syntax::{Number, Symbols, Type, parse_number, sym};

/// Whether some values of one type convert to another.
pub fn can_convert(from: Type, to: Type) -> bool {
    use Type::*;
    match (from, to) {
        _ if from == to => true,
        (Any, _) | (_, Any) => true,
        (Void, _) | (_, Void) => false,
        (_, String) => true,
        (_, Bool) => !from.is_container(),
        (Int | Float | Bool | String, Int | Float) => true,
        (Object, Int) | (Int | String, Object) | (String, Vector | Function) => true,
        (Array(element), Array(_)) => element.ty() == Any,
        _ => false,
    }
}

/// The message for two types that do not convert.
pub fn mismatch(from: Type, to: Type, symbols: &Symbols) -> String {
    format!("cannot convert {} to {}", from.described(symbols), to.described(symbols))
}

/// Converts a value. A container of the right type stays the same container.
#[inline]
pub fn convert(value: Value, to: Type, cx: &mut dyn Context) -> Result<Value> {
    if value.ty() == to || to == Type::Any { Ok(value) } else { converted(&value, to, cx) }
}

/// [`convert`] for a value that is only borrowed.
pub fn converted(value: &Value, to: Type, cx: &mut dyn Context) -> Result<Value> {
    Ok(match (value, to) {
        _ if value.ty() == to || to == Type::Any => value.clone(),
        (Value::Int(number), Type::Float) => Value::Float(*number as f32),
        (Value::Int(id), Type::Object) => Value::Object(cx.object_with_id(*id)),
        (Value::Float(number), Type::Int) => Value::Int(*number as i32),
        (Value::Bool(truth), Type::Int) => Value::Int((*truth).into()),
        (Value::Bool(truth), Type::Float) => Value::Float((*truth).into()),
        (Value::Object(object), Type::Int) => Value::Int(object.id()),
        (Value::Object(Handle::NULL), Type::Function | Type::Ripple) => Value::zero(to, cx.heap())?,
        (Value::String(text), Type::Int | Type::Float | Type::Object) => {
            let number = match (number_in(text), to) {
                (Some(Number::Int(number)), _) => Value::Int(number),
                (Some(Number::Float(number)), Type::Int) => Value::Float(number),
                (Some(Number::Float(number) | Number::Oversized(number)), Type::Float) => {
                    Value::Float(number)
                }
                _ => fail!("cannot convert {} to {}", quoted(text), to.described(cx.symbols())),
            };
            convert(number, to, cx)?
        }
        (Value::String(text), Type::Vector) => Value::Vector(vector_in(text)?),
        (Value::String(text), Type::Function) => {
            let name = if text.is_empty() { sym::NONE } else { cx.function_named(text)? };
            Value::Function(name, Handle::NULL)
        }
        (Value::Array(from, list), Type::Array(element)) if from.ty() == Type::Any => {
            let (list, heap) = (list.borrow(), cx.heap().clone());
            let items = list.iter().map(|item| owned(convert(item?, element.ty(), cx)?, &heap));
            Array::collect(element.ty(), &heap, items)?.into()
        }
        (_, Type::Bool) => Value::Bool(is_true(value, cx)?),
        (_, Type::String) if value.ty() != Type::Void => Value::String(text_of(value, cx)?),
        _ => fail!("{}", mismatch(value.ty(), to, cx.symbols())),
    })
}

/// The value as a condition.
pub fn is_true(value: &Value, cx: &dyn Context) -> Result<bool> {
    Ok(match value {
        Value::Bool(truth) => *truth,
        Value::Int(number) => *number != 0,
        Value::Float(number) => *number != 0.0,
        Value::Vector(vector) => *vector != Vec3::ZERO,
        Value::Object(object) => cx.is_alive(*object),
        Value::Function(name, object) => cx.is_callable(*name, *object),
        Value::Ripple(name, scope) => match RippleScope::unpack(*scope) {
            RippleScope::Proxy(owner) => cx.is_alive(owner),
            _ => *name != sym::NONE,
        },
        Value::String(text) => &**text != "false" && float_in(text) != Some(0.0),
        _ => fail!("{}", mismatch(value.ty(), Type::Bool, cx.symbols())),
    })
}

pub(super) fn number_in(text: &str) -> Option<Number> {
    if text.is_empty() { Some(Number::Int(0)) } else { parse_number(text) }
}

fn float_in(text: &str) -> Option<f32> {
    number_in(text).map(|number| match number {
        Number::Int(number) => number as f32,
        Number::Float(number) | Number::Oversized(number) => number,
    })
}

pub(super) fn vector_in(text: &str) -> Result<Vec3> {
    if text.is_empty() {
        return Ok(Vec3::ZERO);
    }
    let words = text.split(|c: char| c == ',' || c.is_whitespace());
    let mut numbers = words.filter(|word| !word.is_empty()).map(float_in);
    match [numbers.next(), numbers.next(), numbers.next(), numbers.next()] {
        [Some(Some(x)), Some(Some(y)), Some(Some(z)), None] => Ok(Vec3::new(x, y, z)),
        _ => Err(error!("cannot convert {} to a vector3f: it takes three numbers", quoted(text))),
    }
}
