//! Misuse of the Rust API, and natives that go wrong. Each is an error, and the VM stays usable.

mod common;

use std::cell::RefCell;
use std::rc::Rc;

use common::{Folder, Host, assert_contains};
use tinscript::{Object, Result, Vm};

#[track_caller]
fn assert_fails<T>(result: Result<T>, message: &str) {
    assert_contains(result.err().expect("it should fail").message(), message);
}

#[test]
fn wrong_names_types_and_counts() {
    let mut host = Host::with("int Twice(int n) { return n * 2; }");
    assert_fails(host.call::<i32>("Thrice", (1,)), "unknown function `Thrice`");
    assert_fails(host.call::<i32>("Twice", (1, 2)), "too many arguments");
    assert_fails(host.call::<i32>("Twice", ("many",)), "argument `n` of `Twice`");
    assert_fails(host.get_function::<(i32, i32), i32>("Twice"), "does not fit");
    assert_fails(host.get_global::<i32>("level"), "unknown global");
    assert_fails(host.function("Bad(a, b)", |a: i32| a), "declared with 2 parameters");
    assert_eq!(host.call::<i32>("Twice", (21,)).unwrap(), 42);
}

#[test]
fn a_handle_follows_redefinition_and_belongs_to_its_vm() {
    let mut host = Host::with("int Version() { return 1; }");
    let version = host.get_function::<(), i32>("Version").unwrap();
    (0..50).for_each(|_| assert_eq!(version.call(&mut host, ()).unwrap(), 1));
    host.run("float Version() { return 2.5; }");
    assert_eq!(version.call(&mut host, ()).unwrap(), 2);
    assert_fails(version.call(&mut Vm::new(), ()), "another VM");
}

#[test]
fn a_dead_object() {
    let mut host = Host::with("class Crate { int size = 3; } void Crate::Open() {}");
    let object = host.create("Crate", "").unwrap();
    host.destroy(object).unwrap();
    assert_fails(host.get_member::<i32>(object, "size"), "Unable to find object");
    assert_fails(host.call_method::<()>(object, "Open", ()), "Unable to find object");
    assert!(!host.is_alive(object));
}

#[test]
fn a_panic_in_a_native_is_an_error_with_the_scripts_stack() {
    let mut host = Host::with("int Ask(int n) { return Halve(n); }");
    let halve = |n: i32| if n % 2 == 0 { n / 2 } else { panic!("{n} is odd") };
    host.function("Halve", halve).unwrap();
    let error = host.fail("Ask(3)");
    assert_contains(error.message(), "3 is odd");
    assert_contains(&error.to_string(), "Ask");
    assert_eq!(host.run("Ask(8)"), "4");
}

#[test]
fn a_script_may_destroy_the_object_whose_method_is_running() {
    struct Bomb(#[expect(dead_code)] Rc<()>);
    let (mut host, token) = (Host::new(), Rc::new(()));
    let held = Rc::downgrade(&token);
    let trigger = |vm: &mut Vm, bomb: Object| -> Result<()> {
        vm.call_method::<()>(bomb, "OnTrigger", ())?;
        vm.with_data(bomb, |_: &mut Bomb| ())
    };
    let class = host.add_class::<Bomb>("Bomb").unwrap();
    class.constructor(move || Bomb(held.upgrade().unwrap())).method("Trigger", trigger).unwrap();
    host.run("void Bomb::OnTrigger() { destroy self; }");
    assert_contains(host.fail("create Bomb().Trigger()").message(), "Unable to find object");
    assert_eq!(Rc::strong_count(&token), 1);
}

#[test]
fn data_that_the_host_is_using_is_refused() {
    let (mut host, data) = (Host::new(), Rc::new(RefCell::new(5)));
    host.add_class::<i32>("Counter").unwrap().member("value", |value| value).unwrap();
    host.register_object("Shared", &data).unwrap();
    let borrowed = data.borrow_mut();
    assert_contains(host.fail("FindObject('Shared').value").message(), "the host is using");
    drop(borrowed);
    assert_eq!(host.run("++FindObject('Shared').value"), "6");
    assert_eq!(*data.borrow(), 6);
}

#[test]
fn no_file_is_reached_without_a_root_or_outside_it() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("scripts")).unwrap();
    folder.write("secret.tin", "Print('outside');");
    folder.write("scripts/game.tin", "Print('inside');");
    let mut host = Host::new();
    assert_fails(Vm::new().exec_file("game.tin"), "no root folder");
    host.set_root(folder.path("scripts")).unwrap();
    assert_fails(host.exec_file("../secret.tin"), "leaves the root");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(folder.path("secret.tin"), folder.path("scripts/link.tin"))
            .unwrap();
        assert_fails(host.exec_file("link.tin"), "leaves the root");
    }
    host.exec_file("game.tin").unwrap();
    assert_eq!(host.printed(), ["inside"]);
}

#[test]
fn values_come_back_as_they_went() {
    let mut host = Host::with(
        "string Text(string it) { return it; } vector3f Place(vector3f it) { return it; }
         float[] Numbers(float[] it) { return it; }",
    );
    let (text, place) = ("a \"b\"\0 é 😀", tinscript::Vec3::new(1.5, -2.0, 3.0));
    assert_eq!(host.call::<String>("Text", (text,)).unwrap(), text);
    assert_eq!(host.call::<tinscript::Vec3>("Place", (place,)).unwrap(), place);
    assert_eq!(host.call::<Vec<f32>>("Numbers", (vec![0.5f32, 2.0],)).unwrap(), [0.5, 2.0]);
}

#[test]
fn globals_live_in_the_hosts_memory_and_properties_reach_live_objects() {
    let mut host = Host::with("class Crate {} object box = create Crate();");
    let (level, scores) = (Rc::new(RefCell::new(1)), Rc::new(RefCell::new([0; 3])));
    host.global("level", level.clone()).unwrap();
    host.global_array("scores", scores.clone()).unwrap();
    host.declare_property("Crate", "size", 4, tinscript::EditMode::Open).unwrap();
    host.run("level += box.size; scores[2] = level;");
    assert_eq!((*level.borrow(), *scores.borrow()), (5, [0, 0, 5]));
    assert_contains(host.fail("scores[3] = 1").message(), "3");
    assert_contains(&host.declarations(), "int level;");
}

#[test]
fn a_subclass_has_its_parents_members() {
    struct Base(f32);
    struct Child(Base);
    let mut host = Host::new();
    host.add_class::<Base>("Base").unwrap().member("value", |it| &mut it.0).unwrap();
    let child = host.add_subclass::<Child, Base>("Child", |it| &mut it.0).unwrap();
    child.constructor(|| Child(Base(27.0)));
    assert_eq!(host.run("object child = create Child(); ++child.value"), "28.0000");
}

#[test]
fn a_loader_with_endless_includes_ends_at_the_depth_limit() {
    struct Endless;
    impl tinscript::Loader for Endless {
        fn read(&self, _: &std::path::Path, _: usize) -> std::io::Result<Vec<u8>> {
            Ok(b"include('deeper/game.tin');".to_vec())
        }
    }
    let mut host = common::Host::new();
    host.set_loader(Endless);
    host.exec_file("game.tin").expect("a file goes on after an include that failed");
    let reported = host.reported();
    assert_eq!(reported.len(), 1);
    common::assert_contains(&reported[0].message, "deeper than the limit of 100");
}

#[test]
fn a_namespace_of_objects_cannot_become_a_struct() {
    for usage in
        ["create Tank();", "create CScriptObject('Tank');", "LinkNamespaces('Kid', 'Tank');"]
    {
        let mut host = Host::with(&format!("void Tank::Drive() {{}} {usage}"));
        assert_fails(host.exec("late", "struct Tank { int fuel; }"), "cannot be a struct");
    }
}

#[test]
fn an_object_does_not_join_a_later_struct_of_its_name() {
    let mut host = Host::with("object tank = create CScriptObject('Tank');");
    host.run("struct Tank { int fuel; } int Tank::Fuel() { return self.fuel; }");
    assert_contains(host.fail("tank.Fuel()").message(), "has no method");
}

#[test]
fn a_script_cannot_change_the_type_of_a_native_member() {
    let mut host = Host::new();
    let class = host.add_class::<(i32,)>("Counter").unwrap().constructor(|| (0,));
    class.member("count", |it| &mut it.0).unwrap();
    assert_fails(host.exec("wider", "class Counter { vector3f count; }"), "type cannot change");
    host.run("class Counter { int count = 3; }");
    assert_eq!(host.run("(create Counter()).count"), "3");
}

#[test]
fn a_computed_property_of_a_native_class_can_become_plain() {
    let mut host = Host::new();
    host.add_class::<()>("Gauge").unwrap().constructor(|| ());
    host.run("class Gauge { computed int level = 1; }");
    host.run("class Gauge { int level = 2; } object gauge = create Gauge(); gauge.level += 1;");
    assert_eq!(host.run("gauge.level"), "3");
}
