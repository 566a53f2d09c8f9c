//! Names that scripts make while they run are counted, and freed once nothing refers to them.

mod common;

use common::{Host, TIERS};
use tinscript::{ErrorKind, Limits};

fn with_two_mebibytes(script: &str) -> Host {
    let mut host = Host::with(script);
    host.set_limits(Limits { memory_bytes: 2 << 20, ..Limits::default() }).unwrap();
    host
}

#[test]
fn ripples_that_come_and_go_take_no_memory() {
    for tier in TIERS {
        let mut host = with_two_mebibytes("int heard; void Hear() { heard++; }");
        host.set_tier(tier);
        host.run(
            "for (int i = 0; i < 40000; i++) {
                ripple quest = Ripple(StringCat('a quest with the number ', i));
                int id = quest.Connect(Hear);
                if (i % 20 == 0) quest.Fire();
                Disconnect(id);
            }",
        );
        assert_eq!(host.run("heard"), "2000");
    }
}

#[test]
fn the_names_in_evaluated_text_take_no_memory() {
    let mut host = with_two_mebibytes("object it;");
    let long = "_".repeat(200);
    for n in 0..10_000 {
        host.run(&format!(
            "void Scratch() {{ int local{long}{n}; }}
            it = create CScriptObject(); int it.member{long}{n} = 1; destroy it;"
        ));
    }
    host.verify_heap().unwrap();
}

#[test]
fn names_that_are_in_use_count_towards_the_limit() {
    let mut host = with_two_mebibytes("");
    let long = "_".repeat(2000);
    let define = |n| host.exec("text", &format!("void F{n}() {{ int local{long}{n}; }}")).err();
    assert_eq!((0..2000).find_map(define).map(|error| error.kind()), Some(ErrorKind::MemoryLimit));
}

#[test]
fn a_name_stays_wherever_it_is_held() {
    for tier in TIERS {
        let mut host = Host::with(
            "struct Holder { ripple held; }
            ripple Named(string name) { return Ripple('made ' + name); }
            void Churn() { for (int i = 0; i < 20; i++) Named(i); }
            void Later(ripple held) { Wait(1); Print(held); }
            void Holder::Swap() { self.held = Named('copy'); Churn(); }
            void Hear() { Print('heard'); }
            bool Less(int a, int b) { Churn(); return a < b; }",
        );
        host.set_tier(tier);
        host.collect_names_eagerly();
        host.run(
            "ripple global = Named('global'); ripple[] list = {Named('list')};
            hashtable table; table[1] = Holder(Named('table'));
            object it = create CScriptObject(); ripple it.unique_member = Named('member');
            Start(Later, Named('task')); schedule(0, 2, 'Print', Named('request'));
            schedule(0, 3, 'Defined' + 'Later');
            Named('connection').Connect(Hear);
            Holder holder; holder.Swap();
            int[2] pair; Print(Named('temporary'), Try(Churn));",
        );
        host.run("pair:sort(Less); Churn(); void DefinedLater() { Named('connection').Fire(); }");
        host.run("Print(global, list, table, holder); it.ListMembers(); Churn();");
        host.update(3.0).unwrap();
        host.verify_heap().unwrap();
        let printed = host.printed().concat();
        for name in ["temporary", "global", "list", "table", "copy", "member", "task", "request"] {
            common::assert_contains(&printed, &format!("made {name}"));
        }
        ["unique_member", "heard"].iter().for_each(|it| common::assert_contains(&printed, it));
    }
}
