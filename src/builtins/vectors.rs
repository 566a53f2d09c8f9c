//! Vectors, and the class `CVector3f`.

use crate::syntax::{Symbol, sym};
use crate::value::{Handle, Result, Value, Vec3};
use crate::vm::program::{Library, NativeClass};
use crate::vm::stack::Intrinsic;
use crate::vm::{Runtime, bytecode, reload};

pub fn register(library: &mut Library) {
    for declaration in
        ["vector3f::length() // The length.", "V3fLength(v) // The length of a vector."]
    {
        library.add_intrinsic(declaration, Intrinsic::Length, length);
    }
    for declaration in ["vector3f::dot(w) // The dot product.", "V3fDot(v, w) // The dot product."]
    {
        library.add_intrinsic(declaration, Intrinsic::Dot, Vec3::dot);
    }
    for declaration in
        ["vector3f::cross(w) // The cross product.", "V3fCross(v, w) // The cross product."]
    {
        library.add(declaration, Vec3::cross);
    }
    library.add("vector3f::normalized() // A copy of length 1. Zero stays zero.", normalized);
    library.add("V3fNormalized(v) // A copy of length 1. Zero stays zero.", normalized);
    library.add_changing(
        "vector3f::set(x, y, z) // Sets all three axes.",
        |vm: &mut Runtime, _: Vec3, x: f32, y: f32, z: f32| {
            vm.stack.change_receiver(Vec3::new(x, y, z));
        },
    );
    library.add_changing(
        "vector3f::normalize() // Makes its length 1, and returns what it was.",
        |vm: &mut Runtime, vector: Vec3| {
            vm.stack.change_receiver(normalized(vector));
            length(vector)
        },
    );

    library.classes.insert("CVector3f", define_class);
    library.add(
        "CVector3f::Set(x, y, z) // Sets all three members.",
        |vm: &mut Runtime, object: Handle, x: f32, y: f32, z: f32| {
            write(vm, object, Vec3::new(x, y, z))
        },
    );
    library.add("CVector3f::Length() // The length.", |vm: &mut Runtime, object: Handle| {
        read(vm, object).map(length)
    });
    library.add(
        "CVector3f::Normalize() // Makes its length 1, and returns what it was.",
        |vm: &mut Runtime, object: Handle| {
            let vector = read(vm, object)?;
            write(vm, object, normalized(vector)).map(|()| length(vector))
        },
    );
}

fn length(vector: Vec3) -> f32 {
    vector.dot(vector).sqrt()
}

fn normalized(vector: Vec3) -> Vec3 {
    if length(vector) > 0.0 { vector / length(vector) } else { Vec3::ZERO }
}

fn define_class(vm: &mut Runtime, class: Symbol) -> Result<()> {
    super::define_class(
        vm,
        class,
        NativeClass::described("A vector as an object, with the members x, y and z."),
    )?;
    ["x", "y", "z"]
        .into_iter()
        .try_for_each(|axis| reload::add_stored_property(vm, class, axis, Value::Float(0.0)))
}

fn read(vm: &Runtime, object: Handle) -> Result<Vec3> {
    let members = &vm.store.find(object)?.members;
    Ok(Vec3::from_array(
        [0, 1, 2].map(|axis| if let Value::Float(it) = members[axis] { it } else { 0.0 }),
    ))
}

fn write(vm: &mut Runtime, object: Handle, vector: Vec3) -> Result<()> {
    let mut axes = [sym::X, sym::Y, sym::Z].into_iter().zip(vector.to_array());
    axes.try_for_each(|(name, it)| {
        bytecode::write_member(vm, object, name, Value::Float(it), crate::compile::Access::Inside)
            .map(drop)
    })
}
