//! The host's members, constants and files, as scripts reach them.

mod common;

use std::cell::RefCell;
use std::io;
use std::path::Path;
use std::rc::Rc;

use common::{Host, assert_contains};
use tinscript::{Loader, Tier, Vm};

#[derive(Default)]
struct Actor {
    health: i32,
    speed: f32,
    is_alert: bool,
}

#[test]
fn hot_code_reads_and_writes_native_members_until_the_object_dies() {
    for tier in [Tier::Bytecode, Tier::Interpreter, Tier::EagerNative] {
        let mut host = Host::new();
        host.set_tier(tier);
        let class = host.add_class::<Actor>("Actor").unwrap().constructor(Actor::default);
        let class = class.member("health", |it| &mut it.health).unwrap();
        let class = class.member("speed", |it| &mut it.speed).unwrap();
        class.member("is_alert", |it| &mut it.is_alert).unwrap();
        host.run(
            "object actor = create Actor(), plain = create CScriptObject();
            int plain.health; float plain.speed; bool plain.is_alert;
            int changes;
            void Count() { ++changes; }
            string Train(object it) {
                for (int i = 0; i < 99; ++i) { it.health += 2; it.speed += 1; it.is_alert = !it.is_alert; }
                return StringCat(it.health, ' ', it.speed, ' ', it.is_alert);
            }",
        );
        assert_eq!(host.run("Train(actor)"), "198 99.0000 true");
        assert_eq!(host.run("Train(plain)"), "198 99.0000 true");
        assert_eq!(host.run("actor.Changed.Connect(Count); Train(actor)"), "396 198.0000 false");
        assert_eq!(host.run("changes"), "297");
        assert_contains(host.fail("destroy actor; Train(actor)").message(), "Unable to find");
    }
}

#[test]
fn a_default_may_name_a_constant() {
    let mut host = Host::new();
    host.add_enum("Team", &[("Red", 3), ("Blue", 4)]).unwrap();
    host.function("Join(team = Team_Blue)", |team: i32| team).unwrap();
    assert_eq!(host.run("Join()"), "4");
    let error = host.function("Leave(team = Team_Green)", |team: i32| team).unwrap_err();
    assert_contains(error.message(), "Team_Green");
}

#[test]
fn a_loader_is_never_asked_for_a_path_outside_its_folder() {
    struct Archive(Rc<RefCell<Vec<String>>>);
    impl Loader for Archive {
        fn read(&self, path: &Path, _most: usize) -> io::Result<Vec<u8>> {
            self.0.borrow_mut().push(path.display().to_string());
            Ok(Vec::new())
        }
    }
    let (mut host, asked) = (Host::new(), Rc::new(RefCell::default()));
    host.set_loader(Archive(asked.clone()));
    for outside in ["../a.tin", "levels/../../a.tin", "/a.tin"] {
        assert_contains(host.exec_file(outside).unwrap_err().message(), "leaves the root");
    }
    host.exec_file("levels/../a.tin").unwrap();
    assert_eq!(*asked.borrow(), ["a.tin"]);
}

#[test]
fn a_native_may_replace_or_keep_its_vm() {
    let mut host = Host::new();
    let kept = Rc::new(RefCell::new(Vm::new()));
    let shelf = kept.clone();
    host.function("Replace", |vm: &mut Vm, text: &str| {
        *vm = Vm::new();
        text.to_owned()
    })
    .unwrap();
    host.function("Keep", move |vm: &mut Vm| std::mem::swap(vm, &mut shelf.borrow_mut())).unwrap();
    host.run("string all; for (int i = 0; i < 50; i++) all = Replace(all + 'x'); Keep();");
    assert_eq!(kept.borrow_mut().eval::<i32>("StringLen(all)").unwrap(), 50);
    host.verify_heap().unwrap();
    // The VM holds a handle to itself through `Keep`.
    kept.replace(Vm::new());
}

#[test]
fn a_string_that_a_native_borrows_outlives_its_variable() {
    for tier in common::TIERS {
        let mut host = Host::new();
        host.set_tier(tier);
        host.function("Hold", |vm: &mut Vm, text: &str| {
            vm.exec(
                "replace",
                "title = StringCat('other', ++count); StringCat('reuse the block', count);",
            )
            .map(|()| text.to_owned())
        })
        .unwrap();
        host.run("int count; string title = StringCat('other', count);");
        host.run("for (int i = 0; i < 50; i++) Assert(Hold(title) == StringCat('other', i));");
    }
}

#[test]
fn a_host_cannot_take_the_place_of_a_built_in_member() {
    let mut host = Host::new();
    let mode = tinscript::EditMode::Open;
    assert_contains(
        host.declare_property("CInstance", "depth", "deep", mode).unwrap_err().message(),
        "type cannot change",
    );
    let class = host.add_class::<f32>("Probe : CInstance").unwrap();
    let refusal = class.member("depth", |depth: &mut f32| depth).err().unwrap();
    assert_contains(refusal.message(), "`depth` is native");
}
