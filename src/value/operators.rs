//! What the operators do. The compiler, the interpreter and the specialiser all ask [`Domain`].

use std::cmp::Ordering;

use super::convert::{number_in, vector_in};
use super::copy::check_depth;
use super::{Context, Entry, Handle, Key, Result, Value, Vec3, error, fail, is_true, quoted};
use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::syntax::{Number, Symbols, Type};

/// How a binary operator treats a pair of types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// Not known until run time.
    Any,
    Int,
    Float,
    /// Two vectors, or a vector and a string that is parsed as one.
    Vector,
    /// A vector and a number.
    Scale,
    Text,
    /// A string compared with a number.
    ParsedText,
    /// Equality of objects, functions and ripples, and of an object and an id.
    Identity,
    /// Equality of arrays, tables and structs.
    Contents,
}

impl Domain {
    #[inline]
    pub fn of(op: BinaryOp, left: Type, right: Type) -> Option<Domain> {
        use {BinaryOp::*, Type::*};
        let is_bitwise = !op.is_arithmetic() && !op.is_comparison();
        Some(match (left, right) {
            (Int | Bool, Int | Bool) => Domain::Int,
            (Void, _) | (_, Void) => return None,
            (Any, _) | (_, Any) => Domain::Any,
            (Object, Int | Object) | (Int, Object) if op.is_equality() => Domain::Identity,
            (Object, Int) | (Int, Object) => Domain::Int,
            _ if is_bitwise => return None,
            (Int | Bool | Float, Int | Bool | Float) => Domain::Float,
            (String, String) if op == Add || op.is_comparison() => Domain::Text,
            (String, Int | Bool | Float) | (Int | Bool | Float, String) if op.is_comparison() => {
                Domain::ParsedText
            }
            (Vector, Vector | String) | (String, Vector)
                if matches!(op, Add | Subtract | Equal | NotEqual) =>
            {
                Domain::Vector
            }
            (Vector, Int | Bool | Float) if matches!(op, Multiply | Divide) => Domain::Scale,
            (Int | Bool | Float, Vector) if op == Multiply => Domain::Scale,
            _ if !op.is_equality() => return None,
            (Function, Function | Object) | (Ripple, Ripple | Object) => Domain::Identity,
            (Object, Function | Ripple) => Domain::Identity,
            (Array(_), Array(_)) | (Table, Table) => Domain::Contents,
            (Struct(left), Struct(right)) if left == right => Domain::Contents,
            _ => return None,
        })
    }

    pub fn result(self, op: BinaryOp) -> Type {
        match self {
            _ if op.is_comparison() => Type::Bool,
            _ if !op.is_arithmetic() => Type::Int,
            Domain::Int => Type::Int,
            Domain::Float => Type::Float,
            Domain::Vector | Domain::Scale => Type::Vector,
            Domain::Text => Type::String,
            _ => Type::Any,
        }
    }

    /// The message for a pair of types that has no domain.
    pub fn mismatch(op: BinaryOp, left: Type, right: Type, symbols: &Symbols) -> String {
        let hint = match (left, right) {
            (Type::String, other) | (other, Type::String) if other.is_word() => {
                ": join text with StringCat(a, b), or make a number with a cast such as int(text)"
            }
            _ => "",
        };
        let (left, right) = (left.described(symbols), right.described(symbols));
        format!("cannot apply `{}` to {left} and {right}{hint}", op.text())
    }
}

/// The type that a unary operator gives, or the message that says it does not apply.
pub fn unary_type(op: UnaryOp, operand: Type, symbols: &Symbols) -> Result<Type, String> {
    match (op, operand) {
        (UnaryOp::Not, _) if super::can_convert(operand, Type::Bool) => Ok(Type::Bool),
        (_, Type::Int | Type::Bool) | (UnaryOp::Complement, Type::Any) => Ok(Type::Int),
        (UnaryOp::Plus | UnaryOp::Negate, Type::Float | Type::Vector | Type::Any) => Ok(operand),
        _ => Err(format!("cannot apply `{}` to {}", op.text(), operand.described(symbols))),
    }
}

pub fn unary(op: UnaryOp, operand: &Value, cx: &dyn Context) -> Result<Value> {
    unary_type(op, operand.ty(), cx.symbols()).map_err(super::Error::new)?;
    Ok(match (op, operand) {
        (UnaryOp::Not, _) => Value::Bool(!is_true(operand, cx)?),
        (UnaryOp::Negate, Value::Float(number)) => Value::Float(-number),
        // Subtracting keeps a zero axis from printing as -0.
        (UnaryOp::Negate, Value::Vector(vector)) => Value::Vector(Vec3::ZERO - *vector),
        (UnaryOp::Negate, _) => Value::Int(as_int(operand).wrapping_neg()),
        (UnaryOp::Complement, _) => Value::Int(!as_int(operand)),
        (UnaryOp::Plus, Value::Bool(_)) => Value::Int(as_int(operand)),
        (UnaryOp::Plus, _) => operand.clone(),
    })
}

pub fn binary(op: BinaryOp, left: &Value, right: &Value, cx: &dyn Context) -> Result<Value> {
    if op.is_comparison() {
        return compare(op, left, right, cx).map(Value::Bool);
    }
    let result = match (domain(op, left, right, cx)?, left, right) {
        (Domain::Int, ..) => int_op(op, as_int(left), as_int(right)).map(Value::Int),
        (Domain::Float, ..) => float_op(op, as_float(left), as_float(right)).map(Value::Float),
        (Domain::Scale, Value::Vector(vector), by) | (Domain::Scale, by, Value::Vector(vector)) => {
            let by = as_float(by);
            match op {
                BinaryOp::Divide => (by != 0.0).then(|| Value::Vector(*vector / by)),
                _ => Some(Value::Vector(*vector * by)),
            }
        }
        (_, Value::String(left), Value::String(right)) => {
            Some(Value::String(left.append(right, cx.heap())?))
        }
        _ if op == BinaryOp::Add => Some(Value::Vector(as_vector(left)? + as_vector(right)?)),
        _ => Some(Value::Vector(as_vector(left)? - as_vector(right)?)),
    };
    result.ok_or_else(|| error!("division by zero"))
}

/// An arithmetic or bitwise operator on ints. `None` is a division by zero.
#[inline(always)]
pub fn int_op(op: BinaryOp, left: i32, right: i32) -> Option<i32> {
    Some(match op {
        BinaryOp::Divide | BinaryOp::Remainder if right == 0 => return None,
        BinaryOp::Add => left.wrapping_add(right),
        BinaryOp::Subtract => left.wrapping_sub(right),
        BinaryOp::Multiply => left.wrapping_mul(right),
        BinaryOp::Divide => left.wrapping_div(right),
        BinaryOp::Remainder => left.wrapping_rem(right),
        BinaryOp::ShiftLeft => left.wrapping_shl(right.cast_unsigned()),
        BinaryOp::ShiftRight => left.wrapping_shr(right.cast_unsigned()),
        BinaryOp::BitAnd => left & right,
        BinaryOp::BitOr => left | right,
        _ => left ^ right,
    })
}

/// An arithmetic operator on floats. `None` is a division by zero.
#[inline(always)]
pub fn float_op(op: BinaryOp, left: f32, right: f32) -> Option<f32> {
    Some(match op {
        BinaryOp::Add => left + right,
        BinaryOp::Subtract => left - right,
        BinaryOp::Multiply => left * right,
        _ if right == 0.0 => return None,
        BinaryOp::Divide => left / right,
        _ => libm::fmodf(left, right),
    })
}

/// Whether a comparison holds between two numbers or texts.
#[inline(always)]
pub fn holds<T: PartialOrd>(op: BinaryOp, left: T, right: T) -> bool {
    match op {
        BinaryOp::Equal => left == right,
        BinaryOp::NotEqual => left != right,
        BinaryOp::Less => left < right,
        BinaryOp::LessOrEqual => left <= right,
        BinaryOp::Greater => left > right,
        _ => left >= right,
    }
}

/// `min` and `max`: `other` if it is less or greater than `one`, as `op` says.
#[inline(always)]
pub fn pick<T: PartialOrd>(op: BinaryOp, one: T, other: T) -> T {
    if holds(op, &other, &one) { other } else { one }
}

pub fn compare(op: BinaryOp, left: &Value, right: &Value, cx: &dyn Context) -> Result<bool> {
    let is_equal = match (domain(op, left, right, cx)?, left, right) {
        (Domain::Int, ..) => return Ok(holds(op, as_int(left), as_int(right))),
        (Domain::Float, ..) => return Ok(holds(op, as_float(left), as_float(right))),
        (_, Value::String(left), Value::String(right)) => {
            return Ok(holds(op, (**left).cmp(right), Ordering::Equal));
        }
        (Domain::ParsedText, ..) => match (as_number(left), as_number(right)) {
            (Ok(left), Ok(right)) => return compare(op, &left, &right, cx),
            (Err(error), _) | (_, Err(error)) if !op.is_equality() => return Err(error),
            _ => false,
        },
        (Domain::Vector, ..) => as_vector(left)? == as_vector(right)?,
        (Domain::Identity, ..) => is_same(left, right, cx)?,
        _ => has_same_contents(left, right, cx, 0)?,
    };
    Ok(is_equal == (op == BinaryOp::Equal))
}

/// `==`, except that values which cannot be compared are simply not equal.
pub fn matches(left: &Value, right: &Value, cx: &dyn Context) -> Result<bool> {
    matches_at(left, right, cx, 0)
}

/// Whether two values are the very same, which unlike `==` holds for NaN and needs no VM.
pub fn is_identical(left: &Value, right: &Value) -> bool {
    let bits = |vector: &Vec3| vector.to_array().map(f32::to_bits);
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => left == right,
        (Value::Bool(left), Value::Bool(right)) => left == right,
        (Value::Float(left), Value::Float(right)) => left.to_bits() == right.to_bits(),
        (Value::Vector(left), Value::Vector(right)) => bits(left) == bits(right),
        (Value::String(left), Value::String(right)) => left == right,
        (Value::Object(left), Value::Object(right)) => left == right,
        (Value::Function(a, a_object), Value::Function(b, b_object)) => {
            (a, a_object) == (b, b_object)
        }
        (Value::Ripple(a, a_scope), Value::Ripple(b, b_scope)) => (a, a_scope) == (b, b_scope),
        (Value::Array(_, left), Value::Array(_, right)) => {
            let (left, right) = (left.borrow(), right.borrow());
            let is_same = |pair| matches!(pair, (Ok(a), Ok(b)) if is_identical(&a, &b));
            left.count() == right.count() && left.iter().zip(right.iter()).all(is_same)
        }
        (Value::Table(left), Value::Table(right)) => {
            let (left, right) = (left.borrow(), right.borrow());
            let is_same = |(a, b): (&(Key, Entry), &(Key, Entry))| {
                a.0 == b.0
                    && a.1.is_declared == b.1.is_declared
                    && is_identical(&a.1.value, &b.1.value)
            };
            left.len() == right.len() && left.iter().zip(right.iter()).all(is_same)
        }
        (Value::Struct(_, left), Value::Struct(_, right)) => {
            let (left, right) = (&left.borrow().fields, &right.borrow().fields);
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| is_identical(a, b))
        }
        _ => false,
    }
}

fn matches_at(left: &Value, right: &Value, cx: &dyn Context, depth: usize) -> Result<bool> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Ok(left == right),
        (Value::String(left), Value::String(right)) => Ok(left == right),
        _ => match Domain::of(BinaryOp::Equal, left.ty(), right.ty()) {
            None => Ok(false),
            Some(Domain::Contents) => has_same_contents(left, right, cx, depth),
            Some(_) => Ok(compare(BinaryOp::Equal, left, right, cx).unwrap_or(false)),
        },
    }
}

fn domain(op: BinaryOp, left: &Value, right: &Value, cx: &dyn Context) -> Result<Domain> {
    let (left, right) = (left.ty(), right.ty());
    Domain::of(op, left, right)
        .ok_or_else(|| error!("{}", Domain::mismatch(op, left, right, cx.symbols())))
}

fn is_same(left: &Value, right: &Value, cx: &dyn Context) -> Result<bool> {
    Ok(match (left, right) {
        (Value::Object(left), Value::Object(right)) => left.equals(*right, |it| cx.is_alive(it)),
        (Value::Object(Handle::NULL) | Value::Int(0), other)
        | (other, Value::Object(Handle::NULL) | Value::Int(0)) => !is_true(other, cx)?,
        (Value::Object(object), Value::Int(id)) | (Value::Int(id), Value::Object(object)) => {
            object.id() == *id
        }
        _ => is_identical(left, right),
    })
}

fn has_same_contents(left: &Value, right: &Value, cx: &dyn Context, depth: usize) -> Result<bool> {
    check_depth(depth, "compare")?;
    let all_match = |pairs: &mut dyn Iterator<Item = Result<(Value, Value)>>| {
        for pair in pairs {
            cx.heap().check_stop()?;
            let (left, right) = pair?;
            if !matches_at(&left, &right, cx, depth + 1)? {
                return Ok(false);
            }
        }
        Ok(true)
    };
    Ok(match (left, right) {
        (Value::Array(_, left), Value::Array(_, right)) => {
            let (left, right) = (left.borrow(), right.borrow());
            left.count() == right.count()
                && all_match(&mut left.iter().zip(right.iter()).map(|(a, b)| Ok((a?, b?))))?
        }
        (Value::Table(left), Value::Table(right)) => {
            let (left, right) = (left.borrow(), right.borrow());
            let twin = |key| right.get(key).map(|entry| entry.value.clone()).unwrap_or_default();
            left.len() == right.len()
                && all_match(&mut left.iter().map(|(key, a)| Ok((a.value.clone(), twin(key)))))?
        }
        (Value::Struct(_, left), Value::Struct(_, right)) => {
            let (left, right) = (&left.borrow().fields, &right.borrow().fields);
            left.len() == right.len()
                && all_match(&mut left.iter().cloned().zip(right.iter().cloned()).map(Ok))?
        }
        _ => false,
    })
}

fn as_int(value: &Value) -> i32 {
    match value {
        Value::Int(number) => *number,
        Value::Bool(truth) => (*truth).into(),
        _ => value.handle().id(),
    }
}

fn as_float(value: &Value) -> f32 {
    match value {
        Value::Float(number) => *number,
        _ => as_int(value) as f32,
    }
}

fn as_vector(value: &Value) -> Result<Vec3> {
    match value {
        Value::String(text) => vector_in(text),
        Value::Vector(vector) => Ok(*vector),
        _ => Ok(Vec3::ZERO),
    }
}

fn as_number(value: &Value) -> Result<Value> {
    let Value::String(text) = value else { return Ok(value.clone()) };
    match number_in(text) {
        Some(Number::Int(number)) => Ok(Value::Int(number)),
        Some(Number::Float(number) | Number::Oversized(number)) => Ok(Value::Float(number)),
        None => fail!("cannot compare {} with a number", quoted(text)),
    }
}
