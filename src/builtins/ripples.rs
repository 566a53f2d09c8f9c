//! The methods of ripples.

use crate::bind::{Bound, Rest, Scoped};
use crate::value::{RippleScope, Value, fail};
use crate::vm::Runtime;
use crate::vm::events::{self, Handler};
use crate::vm::program::{self, Library};
use crate::vm::stack::Intrinsic;

pub fn register(library: &mut Library) {
    library.add(
        "Ripple(name, scope) // The standard ripple with a name, or that of the class scope.",
        |vm: &mut Runtime, name: &str, class: &str| {
            if name.is_empty() {
                fail!("a ripple needs a name");
            }
            let scope = if class.is_empty() {
                RippleScope::Standard
            } else {
                RippleScope::Class(program::known_namespace(vm, class)?)
            };
            Ok(Scoped(vm.intern_charged(name)?, scope))
        },
    );
    library.add(
        "ripple::Connect(f) // Has f called at each firing. Returns an id for Disconnect.",
        |vm: &mut Runtime, ripple: Scoped, f: Bound| {
            events::connect_handler(vm, ripple.0, ripple.1, Handler::Function(f.0, f.1), false)
        },
    );
    library.add(
        "ripple::Once(f) // Has f called at the next firing. Returns an id for Disconnect.",
        |vm: &mut Runtime, ripple: Scoped, f: Bound| {
            events::connect_handler(vm, ripple.0, ripple.1, Handler::Function(f.0, f.1), true)
        },
    );
    library.add(
        "ripple::Disconnect(id) // Ends a connection. An unknown id is ignored.",
        |vm: &mut Runtime, _: Scoped, id: i32| {
            events::end_connection(vm, id);
        },
    );
    library.add(
        "Disconnect(id) // Ends a connection to any ripple. An unknown id is ignored.",
        events::end_connection,
    );
    library.add_intrinsic(
        "ripple::Fire(...) // Calls the handlers that it reaches, in order of connection.",
        Intrinsic::Fire,
        |vm: &mut Runtime, ripple: Scoped, args: Rest| {
            events::start_firing(
                vm,
                ripple.0,
                ripple.1,
                args.0.iter().map(|&arg| arg.clone()).collect(),
            )
        },
    );
    library.add(
        "ripple::Count() // How many connections a firing would reach.",
        |vm: &mut Runtime, ripple: Scoped| {
            Ok(events::audience_of(vm, ripple.0, ripple.1)?.map_or(0, |ids| ids.borrow().count()))
        },
    );
    library.add(
        "ripple::Wait() // In a task, waits for the next firing and returns its first argument.",
        |vm: &mut Runtime, ripple: Scoped| {
            events::wait_for_ripple(vm, ripple.0, ripple.1).map(|()| Value::Void)
        },
    );
}
