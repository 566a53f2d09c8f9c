//! `CObjectSet`, `CObjectGroup` and `CGroupIterator`.

use std::cell::RefCell;
use std::rc::Rc;

use super::define_class;
use super::lists::print_objects;
use crate::bind::with_native;
use crate::objects::{SetCursor, SetPlace};
use crate::syntax::sym;
use crate::value::{Cursor, Handle, OrderedMap, Result, Str, fail};
use crate::vm::Runtime;
use crate::vm::lifecycle::{self, Birth};
use crate::vm::program::{self, Construction, Library, NativeClass, ObjectHook};
use crate::vm::stack::{Intrinsic, Native};

/// A move of a cursor.
type Move = for<'a> fn(&'a OrderedMap<Handle, SetPlace>, &Cursor) -> Option<&'a (Handle, SetPlace)>;

pub fn register(library: &mut Library) {
    library.classes.insert("CObjectSet", |vm, class| {
        let set_up = |vm: &mut Runtime, set| {
            vm.store.make_set(set, program::chain_order(vm, set).contains(&sym::OBJECT_GROUP))
        };
        let help = "An ordered set of objects that it does not own.";
        define_class(
            vm,
            class,
            NativeClass { set_up: Some(Rc::new(set_up)), ..NativeClass::described(help) },
        )
    });
    library.classes.insert("CObjectGroup", |vm, class| {
        program::define_native_class(
            vm,
            class,
            Some(sym::OBJECT_SET),
            NativeClass::described("A set of its own children."),
        )
    });
    library.classes.insert("CGroupIterator", |vm, class| {
        let help = "A cursor of its own in a set, made by CreateIterator.";
        define_class(
            vm,
            class,
            NativeClass { construction: Construction::Forbidden, ..NativeClass::described(help) },
        )
    });

    library.add_leaf(
        "CObjectSet::AddObject(o) // Adds an object at the end, unless it is there.",
        |vm: &mut Runtime, set: Handle, object: Handle| {
            lifecycle::add_to_set(vm, set, object, usize::MAX)
        },
    );
    library.add_leaf(
        "CObjectSet::InsertObject(o, index) // Adds an object at an index, unless it is there.",
        |vm: &mut Runtime, set: Handle, object: Handle, index: i32| {
            let used = lifecycle::set_of(vm, set)?.objects.len();
            match usize::try_from(index) {
                Ok(rank) if rank <= used => lifecycle::add_to_set(vm, set, object, rank),
                _ => fail!("index {index} is out of range for a set of size {used}"),
            }
        },
    );
    library.add_leaf(
        "CObjectSet::RemoveObject(o) // Takes an object out, if it is there.",
        lifecycle::remove_from_set,
    );
    library.add_leaf(
        "CObjectSet::RemoveAll() // Takes every object out.",
        |vm: &mut Runtime, set: Handle| {
            objects(vm, set).map(|all| {
                all.into_iter().for_each(|object| lifecycle::remove_from_set(vm, set, object))
            })
        },
    );
    library.add_leaf(
        "CObjectSet::Used() // The number of objects.",
        |vm: &mut Runtime, set: Handle| Ok(lifecycle::set_of(vm, set)?.objects.len()),
    );
    library.add_leaf(
        "CObjectSet::Contains(o) // Whether the object is in it.",
        |vm: &mut Runtime, set: Handle, object: Handle| {
            Ok(lifecycle::set_of(vm, set)?.objects.get(&object).is_some())
        },
    );
    library.add_leaf(
        "CObjectSet::IsFirst(o) // Whether the object comes first.",
        |vm: &mut Runtime, set: Handle, object: Handle| {
            Ok(lifecycle::set_of(vm, set)?.objects.keys().next() == Some(&object))
        },
    );
    library.add_leaf(
        "CObjectSet::IsLast(o) // Whether the object comes last.",
        |vm: &mut Runtime, set: Handle, object: Handle| {
            Ok(lifecycle::set_of(vm, set)?.objects.keys().next_back() == Some(&object))
        },
    );
    library.add_leaf(
        "CObjectSet::GetObjectByIndex(index) // The object at an index, or null.",
        |vm: &mut Runtime, set: Handle, index: i32| {
            Ok(object_in(lifecycle::set_of(vm, set)?.objects.nth(index.cast_unsigned() as usize)))
        },
    );
    library.add(
        "CObjectSet::ListObjects(filter) // Prints its objects.",
        |vm: &mut Runtime, set: Handle, filter: &str| {
            objects(vm, set).and_then(|all| print_objects(vm, all, filter))
        },
    );
    library.add(
        "CObjectSet::CreateIterator() // Makes a CGroupIterator, which dies with the set.",
        create_iterator,
    );
    library.add_leaf(
        "CGroupIterator::GetGroup() // The set that it walks.",
        |vm: &mut Runtime, iterator: Handle| with_native(vm, iterator, |it: &mut SetCursor| it.set),
    );

    macro_rules! moves {
        ($($name:literal, $help:literal, $step:path;)*) => {$(
            library.add_with(
                concat!("CObjectSet::", $name, "() // ", $help),
                |vm: &mut Runtime, set: Handle| move_own(vm, set, $step),
                |native| Native {
                    is_leaf: true,
                    intrinsic: ($name == "Next").then_some(Intrinsic::NextInSet),
                    ..native
                },
            );
            library.add_leaf(concat!("CGroupIterator::", $name, "() // ", $help), |vm: &mut Runtime, it: Handle| move_iterator(vm, it, $step));
        )*};
    }
    moves! {
        "First", "Puts the cursor on the first object, and returns it or null.", OrderedMap::to_first;
        "Next", "Moves the cursor on, and returns the object there or null.", OrderedMap::next;
        "Last", "Puts the cursor on the last object, and returns it or null.", OrderedMap::to_last;
        "Prev", "Moves the cursor back, and returns the object there or null.", OrderedMap::previous;
        "Current", "The object at the cursor, or null if there is none or it has been removed.", OrderedMap::current;
    }
}

fn object_in(entry: Option<&(Handle, SetPlace)>) -> Handle {
    entry.map_or(Handle::NULL, |(object, _)| *object)
}

fn objects(vm: &mut Runtime, set: Handle) -> Result<Vec<Handle>> {
    Ok(lifecycle::set_of(vm, set)?.objects.keys().copied().collect())
}

#[inline]
fn move_own(vm: &mut Runtime, set: Handle, step: Move) -> Result<Handle> {
    let set = lifecycle::set_of(vm, set)?;
    let cursor = set.cursor.get_or_insert_with(|| set.objects.cursor());
    Ok(object_in(step(&set.objects, cursor)))
}

#[inline]
fn move_iterator(vm: &mut Runtime, iterator: Handle, step: Move) -> Result<Handle> {
    let data = vm.store.links(iterator).and_then(|links| links.native.as_ref());
    let data = data.and_then(|data| data.try_borrow().ok());
    if let Some(SetCursor { set, cursor }) = data.as_ref().and_then(|data| data.downcast_ref())
        && let Some(set) = vm.store.set(*set)
    {
        return Ok(object_in(step(&set.objects, cursor)));
    }
    drop(data);
    // One of these says what is wrong.
    let set = with_native(vm, iterator, |it: &mut SetCursor| it.set)?;
    lifecycle::set_of(vm, set).map(|_| Handle::NULL)
}

fn create_iterator(vm: &mut Runtime, set: Handle) -> Result<Handle> {
    let (world, construction) = (vm.store.find(set)?.world, Some(iterator_construction(set)));
    lifecycle::finish_by_creating(
        vm,
        sym::GROUP_ITERATOR,
        Birth { construction, world, ..lifecycle::default_birth(vm, Str::EMPTY) },
    )
}

pub fn iterator_construction(set: Handle) -> ObjectHook {
    Rc::new(move |vm, iterator| {
        let cursor = lifecycle::set_of(vm, set)?.objects.cursor();
        vm.store.links_mut(iterator)?.native =
            Some(Rc::new(RefCell::new(SetCursor { set, cursor })));
        let mut iterators = std::mem::take(&mut lifecycle::set_of(vm, set)?.iterators);
        if iterators.len() == iterators.capacity() {
            iterators.retain(|&other| vm.store.is_alive(other));
            iterators.reserve(iterators.len());
        }
        iterators.push(iterator);
        lifecycle::set_of(vm, set).map(|set| set.iterators = iterators)
    })
}
