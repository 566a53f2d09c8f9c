//! Maths. It goes through `libm`, so that every platform gives the same results.

use crate::bind::Rest;
use crate::syntax::Type;
use crate::syntax::ast::BinaryOp;
use crate::value::{self, Result, Value, fail, pick};
use crate::vm::Runtime;
use crate::vm::program::Library;
use crate::vm::stack::Intrinsic;

pub fn register(library: &mut Library) {
    type OfFloat = fn(f32) -> f32;
    let of_float: [(&str, OfFloat); 15] = [
        ("ceil(x) // The nearest whole number that is not less.", libm::ceilf),
        ("round(x) // The nearest whole number, with halves away from zero.", libm::roundf),
        ("exp(x) // e to the power x.", libm::expf),
        ("loge(x) // The natural logarithm.", libm::logf),
        ("log10(x) // The logarithm to base 10.", libm::log10f),
        ("sin(radians) // The sine.", libm::sinf),
        ("cos(radians) // The cosine.", libm::cosf),
        ("tan(radians) // The tangent.", libm::tanf),
        ("asin(x) // The arc sine, in radians.", libm::asinf),
        ("acos(x) // The arc cosine, in radians.", libm::acosf),
        ("atan(x) // The arc tangent, in radians.", libm::atanf),
        ("rad(degrees) // The angle in radians.", f32::to_radians),
        ("deg(radians) // The angle in degrees.", f32::to_degrees),
        ("Sin(degrees) // The sine of an angle in degrees.", |degrees| {
            sine_of_degrees(degrees.into())
        }),
        ("Cos(degrees) // The cosine of an angle in degrees.", |degrees| {
            sine_of_degrees(f64::from(degrees) + 90.0)
        }),
    ];
    for (declaration, function) in of_float {
        library.add_intrinsic(declaration, Intrinsic::OfFloat(function), function);
    }
    library.add_intrinsic(
        "floor(x) // The nearest whole number that is not greater.",
        Intrinsic::Floor,
        f32::floor,
    );
    library.add_intrinsic("sqrt(x) // The square root.", Intrinsic::Sqrt, f32::sqrt);
    library.add_intrinsic("sqr(x) // x times x.", Intrinsic::Square, |x: f32| x * x);
    library.add("pow(x, power) // x to a power.", libm::powf);
    library.add("atan2(y, x) // The angle of the point (x, y), in radians.", libm::atan2f);
    library.add("Atan2(y, x) // The angle of the point (x, y), in degrees.", |y: f64, x: f64| {
        libm::atan2(y, x).to_degrees()
    });
    library.add(
        "lerp(from, to, t) // from at t = 0, to at t = 1, and in proportion between and beyond.",
        |from: f32, to: f32, t: f32| {
            if t == 1.0 { to } else { from + (to - from) * t }
        },
    );
    library.add_intrinsic("abs(x) // x without its sign: an int for an int.", Intrinsic::Abs, abs);
    library.add_intrinsic(
        "min(a, ...) // The least: an int if all are.",
        Intrinsic::Min,
        |vm: &mut Runtime, first: &Value, rest: Rest| {
            pick_each(vm, first, rest.0.iter().map(|&other| (BinaryOp::Less, other)))
        },
    );
    library.add_intrinsic(
        "max(a, ...) // The greatest: an int if all are.",
        Intrinsic::Max,
        |vm: &mut Runtime, first: &Value, rest: Rest| {
            pick_each(vm, first, rest.0.iter().map(|&other| (BinaryOp::Greater, other)))
        },
    );
    library.add_intrinsic(
        "clamp(x, low, high) // x kept between two bounds: an int if all are.",
        Intrinsic::Clamp,
        |vm: &mut Runtime, x: &Value, low: &Value, high: &Value| {
            pick_each(vm, x, [(BinaryOp::Greater, low), (BinaryOp::Less, high)].into_iter())
        },
    );
}

/// Exact at the quarter turns, where going through radians would leave a stray minus sign.
fn sine_of_degrees(degrees: f64) -> f32 {
    if degrees % 180.0 == 0.0 { 0.0 } else { libm::sin((degrees % 360.0).to_radians()) as f32 }
}

/// An int or a float. A missing argument is zero.
fn number(vm: &mut Runtime, value: &Value) -> Result<Value> {
    match value {
        Value::Void => Ok(Value::Int(0)),
        Value::Int(_) | Value::Bool(_) => value::converted(value, Type::Int, vm),
        Value::Float(_) | Value::String(_) => value::converted(value, Type::Float, vm),
        _ => fail!("expected a number, but got {}", value.ty().described(&vm.symbols)),
    }
}

fn abs(vm: &mut Runtime, x: &Value) -> Result<Value> {
    Ok(match number(vm, x)? {
        Value::Int(x) => Value::Int(x.wrapping_abs()),
        Value::Float(x) => Value::Float(x.abs()),
        other => other,
    })
}

fn pick_each<'a>(
    vm: &mut Runtime,
    first: &Value,
    mut others: impl Iterator<Item = (BinaryOp, &'a Value)>,
) -> Result<Value> {
    let first = number(vm, first)?;
    others.try_fold(first, |best, (op, other)| {
        Ok(match (best, number(vm, other)?) {
            (Value::Int(best), Value::Int(other)) => Value::Int(pick(op, best, other)),
            (Value::Int(best), Value::Float(other)) => Value::Float(pick(op, best as f32, other)),
            (Value::Float(best), Value::Int(other)) => Value::Float(pick(op, best, other as f32)),
            (Value::Float(best), Value::Float(other)) => Value::Float(pick(op, best, other)),
            (best, _) => best,
        })
    })
}
