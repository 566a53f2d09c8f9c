//! Each limit from both sides, on the smallest stack that Tin promises to work on.

mod common;

use std::sync::{Barrier, mpsc};
use std::time::Duration;

use common::{Host, assert_contains};
use tinscript::{Error, ErrorKind, Limits, Value, Vm};

/// Runs a test on a 1 MiB stack, and then checks that its VM still works.
fn with_limits(limits: Limits, test: impl FnOnce(&mut Host) + Send) {
    let body = || {
        let mut host = Host::new();
        host.set_limits(limits).unwrap();
        test(&mut host);
        host.set_limits(Limits { time: None, ..limits }).unwrap();
        host.run("string Still::Works() { return 'yes' + '!'; }");
        assert_eq!(host.run("create Still().Works()"), "yes!");
        host.update(1.0).unwrap();
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(1 << 20).spawn_scoped(scope, body).unwrap();
    });
}

fn with_defaults(test: impl FnOnce(&mut Host) + Send) {
    with_limits(Limits::default(), test);
}

#[track_caller]
fn assert_limit(error: Error, kind: ErrorKind, message: &str) {
    assert_contains(error.message(), message);
    assert_eq!(error.kind(), kind, "{}", error.message());
}

/// Asserts that one error has gone to the sink.
#[track_caller]
fn assert_reported(host: &Host, message: &str) {
    let messages: Vec<String> = host.reported().into_iter().map(|it| it.message).collect();
    assert_eq!(messages.len(), 1, "{messages:?}");
    assert_contains(&messages[0], message);
}

#[test]
fn the_defaults_are_the_documented_ones() {
    let Limits { source_bytes, call_depth, host_depth, memory_bytes, time } = Vm::new().limits();
    assert_eq!((source_bytes, memory_bytes), (64 << 20, 2 << 30));
    assert_eq!((call_depth, host_depth, time), (20_000, 100, None));
}

#[test]
fn the_size_of_a_source() {
    with_limits(Limits { source_bytes: 1 << 10, ..Limits::default() }, |host| {
        let (largest, too_large) =
            (format!("{:1024}", "Print(1);"), format!("{:1025}", "Print(2);"));
        host.folder.write("largest.tin", &largest);
        host.folder.write("too_large.tin", &too_large);
        host.exec("text", &largest).unwrap();
        host.exec_file("largest.tin").unwrap();
        for outcome in [host.exec("text", &too_large), host.exec_file("too_large.tin")] {
            assert_limit(outcome.unwrap_err(), ErrorKind::Compile, "limit for a source");
        }
        assert_eq!(host.run("Exec('too_large.tin')"), "false");
        assert_reported(host, "limit for a source");
        assert_eq!(host.printed(), ["1", "1"]);
    });
}

mod nesting {
    use super::*;

    const DECLARATIONS: &str = "
        int n; int[1] list;
        int Same(int n) { return n; }
        object o = create CScriptObject(); object o.next = o;";

    /// What comes before and after each level, between a start, a middle and an end.
    fn nested([start, open, middle, close, end]: [&str; 5], depth: usize) -> String {
        [start, &open.repeat(depth), middle, &close.repeat(depth), end].concat()
    }

    #[test]
    fn brackets_and_blocks_go_256_deep() {
        with_defaults(|host| {
            for shape in [["", "(", "1", ")", ";"], ["", "{", "", "}", ""]] {
                host.exec("deep", &nested(shape, 256)).unwrap();
                let error = host.exec("deeper", &nested(shape, 257)).unwrap_err();
                assert_limit(error, ErrorKind::Compile, "limit of 256");
            }
        });
    }

    #[test]
    fn chains_go_256_deep() {
        with_defaults(|host| {
            host.run(DECLARATIONS);
            let shapes =
                [["", "!", "n", "", ";"], ["o", "", "", ".next", ";"], ["", "n = ", "1", "", ";"]];
            let deepest = shapes.map(|shape| {
                (250..270)
                    .take_while(|&depth| host.exec("deep", &nested(shape, depth)).is_ok())
                    .last()
            });
            assert_eq!(deepest, [Some(256); 3], "for prefix, postfix and assignment chains");
        });
    }

    /// A statement and its innermost operand may count as levels too, hence the margin.
    #[test]
    fn every_construct_that_nests_is_counted() {
        with_defaults(|host| {
            host.run(DECLARATIONS);
            for shape in [
                ["", "Same(", "1", ")", ";"],
                ["", "list[", "0", "]", ";"],
                ["", "1 + (", "n", ")", ";"],
                ["", "- ", "n", "", ";"],
                ["", "!", "n", "", ";"],
                ["", "n = ", "1", "", ";"],
                ["o", "", "", ".next", ";"],
                ["' a '", "", "", ".trim()", ";"],
                ["", "n ? ", "1", " : 0", ";"],
                ["", "if (n) ", ";", "", ""],
                ["", "if (n) {", "", "}", ""],
                ["", "while (false) ", ";", "", ""],
                ["", "switch (n) { default: ", ";", "}", ""],
            ] {
                if let Err(error) = host.exec("deep", &nested(shape, 250)) {
                    panic!("{shape:?}: {}", error.message());
                }
                for depth in [260, 20_000] {
                    let outcome = host.exec("deeper", &nested(shape, depth));
                    let error = outcome.expect_err(&format!("{depth} of {shape:?}"));
                    assert_limit(error, ErrorKind::Compile, "limit of 256");
                }
            }
        });
    }

    #[test]
    fn flat_chains_have_no_limit() {
        with_defaults(|host| {
            host.run("int n = 4999; int found;");
            let chain = |link: fn(usize) -> String| (0..5000).map(link).collect::<String>();
            assert_eq!(host.run(&(chain(|_| "n + ".into()) + "0")), "24995000");
            assert_eq!(host.run(&(chain(|i| format!("n == {i} || ")) + "false")), "true");
            let branches = chain(|i| format!("if (n == {i}) found = {i}; else "));
            assert_eq!(host.run(&format!("{branches} {{}} found")), "4999");
            let cases = chain(|i| format!("case {i}: found = -{i}; break; "));
            assert_eq!(host.run(&format!("switch (n) {{ {cases} }} found")), "-4999");
        });
    }

    /// `Deepen` adds levels through references, so that it copies nothing.
    const DEEP_TABLES: &str = "
        void Deepen(hashtable table, int levels) {
            if (levels == 0) return;
            hashtable empty;
            table['in'] = empty;
            Deepen(table['in'], levels - 1);
        }
        hashtable a, b, copy;";

    const USES: [&str; 4] = ["copy = a;", "string(a);", "a == b;", "schedule(0, 9, 'type', a);"];

    #[test]
    fn a_value_256_deep_can_be_copied_printed_and_compared() {
        with_defaults(|host| {
            host.run(DEEP_TABLES);
            host.run("Deepen(a, 255); Deepen(b, 255);");
            USES.iter().for_each(|code| _ = host.run(code));
        });
    }

    #[test]
    fn a_value_256_deep_can_be_cloned_saved_and_loaded() {
        with_defaults(|host| {
            host.run(DEEP_TABLES);
            host.run("Deepen(a, 255); object o = create CScriptObject(); hashtable o.deep = a;");
            host.run("SaveObjects(o.Clone(), 'deep.json');");
            assert_eq!(host.run("LoadObjects('deep.json').deep == a"), "true");
        });
    }

    #[test]
    fn the_host_can_take_a_value_256_deep_and_no_deeper() {
        with_defaults(|host| {
            host.run(DEEP_TABLES);
            host.run("Deepen(a, 255); Deepen(b, 256);");
            let deepest = host.get_global::<Value>("a").unwrap();
            host.set_global("copy", deepest).unwrap();
            assert_contains(
                host.get_global::<Value>("b").map(drop).unwrap_err().message(),
                "limit of 256",
            );
        });
    }

    #[test]
    fn a_deeper_value_cannot_be_copied_printed_or_compared_but_can_be_freed() {
        for levels in [256, 15_000] {
            with_defaults(|host| {
                host.run(DEEP_TABLES);
                host.run(&format!("Deepen(a, {levels}); Deepen(b, {levels});"));
                USES.iter()
                    .for_each(|code| assert_contains(host.fail(code).message(), "limit of 256"));

                host.run("a:clear();");
            });
        }
    }
}

mod calls {
    use super::*;

    const DOWN: &str = "int Down(int calls) { return calls == 1 ? 1 : Down(calls - 1) + 1; }";

    #[test]
    fn the_limit_is_exact_whether_the_code_is_cold_or_hot() {
        for call_depth in [5, 50, Limits::default().call_depth] {
            with_limits(Limits { call_depth, ..Limits::default() }, |host| {
                host.run(DOWN);
                for _ in 0..10 {
                    let error = host.call::<i32>("Down", (call_depth + 1,)).unwrap_err();
                    assert_limit(error, ErrorKind::DepthLimit, &format!("limit is {call_depth}"));
                    assert_eq!(host.call::<usize>("Down", (call_depth,)).unwrap(), call_depth);
                }
            });
        }
    }

    #[test]
    fn try_does_not_catch_it() {
        with_defaults(|host| {
            host.run(DOWN);
            assert_limit(host.fail("Try(Down, 0)"), ErrorKind::DepthLimit, "20000");
        });
    }

    #[test]
    fn hooks_and_getters_count_and_take_no_stack() {
        for (definition, start) in [
            ("void Link::OnCreate() { if (--left) create Link(); }", "create Link();"),
            ("class C { computed int n = --left ? create C().n : 0; }", "create C().n;"),
            ("void Again() { if (--left) execute(0, 'Again'); }", "Again();"),
        ] {
            with_defaults(|host| {
                host.run(&format!("int left; {definition}"));
                host.run(&format!("left = 19990; {start}"));
                let error = host.fail(&format!("left = 20010; {start}"));
                assert_limit(error, ErrorKind::DepthLimit, "20000");
            });
        }
    }

    #[test]
    fn handlers_and_tasks_count_and_report_it() {
        for (definition, start) in [
            (
                "ripple Echo(); void Again() { if (--left) Echo.Fire(); } Echo.Connect(Again);",
                "Echo.Fire();",
            ),
            ("void Again() { if (--left) Start(Again); }", "Again();"),
            (
                "void Link::OnDestroy() { if (--left) destroy create Link(); }",
                "destroy create Link();",
            ),
        ] {
            with_defaults(|host| {
                host.run(&format!("int left; {definition}"));
                host.run(&format!("left = 19990; {start}"));
                assert_eq!(host.error_count(), 0, "{:?}", host.reported()[0].message);
                host.run(&format!("left = 20010; {start}"));
                assert_reported(host, "20000");
            });
        }
    }

    #[test]
    fn an_ancestry_of_any_depth_takes_no_calls() {
        with_limits(Limits { call_depth: 5, ..Limits::default() }, |host| {
            host.run(
                "int ended;
                void Link::OnDestroy() { ended++; }
                object root = create Link(), last = root;
                for (int i = 1; i < 25000; i++) {
                    object next = create Link();
                    next.SetParent(last);
                    last = next;
                }
                SaveObjects(root, 'chain.json');
                destroy root.Clone();
                destroy LoadObjects('chain.json', root);",
            );
            assert_eq!(host.run("ended"), "75000");
        });
    }
}

mod host_and_script {
    use super::*;

    #[test]
    fn natives_call_back_as_deep_as_the_limit() {
        for host_depth in [3, Limits::default().host_depth] {
            with_limits(Limits { host_depth, ..Limits::default() }, |host| {
                host.function("Host", |vm: &mut Vm, n: i32| vm.call::<i32>("Script", (n,)))
                    .unwrap();
                host.run("int Script(int n) { return n == 0 ? 0 : Host(n - 1) + 1; }");
                for _ in 0..10 {
                    let error = host.call::<i32>("Script", (host_depth + 1,)).unwrap_err();
                    assert_limit(error, ErrorKind::DepthLimit, &format!("limit of {host_depth}"));
                    assert_eq!(host.call::<usize>("Script", (host_depth,)).unwrap(), host_depth);
                }
            });
        }
    }

    #[test]
    fn exec_counts() {
        with_defaults(|host| {
            host.folder.write("again.tin", "if (--left) Exec('again.tin');");
            host.run("int left = 100; Exec('again.tin');");
            assert_eq!(host.error_count(), 0);
            host.run("left = 101; Exec('again.tin');");
            assert_reported(host, "limit of 100");
        });
    }

    #[test]
    fn sort_counts() {
        with_defaults(|host| {
            host.run(
                "int left;
                void Sort() { int[] pair = {2, 1}; pair:sort(Less); }
                bool Less(int a, int b) { if (--left > 0) Sort(); return a < b; }",
            );
            host.run("left = 100; Sort();");
            assert_limit(host.fail("left = 101; Sort();"), ErrorKind::DepthLimit, "limit of 100");
        });
    }

    #[test]
    fn the_deepest_source_compiles_at_the_deepest_level() {
        with_defaults(|host| {
            let deep = format!("Print({}1{});", "abs(".repeat(250), ")".repeat(250));
            host.folder.write("deep.tin", deep);
            host.folder.write("again.tin", "Exec(--left ? 'again.tin' : 'deep.tin');");
            host.run("int left = 99; Exec('again.tin');");
            assert_eq!(host.printed(), ["1"]);
        });
    }
}

mod memory {
    use super::*;

    const LIMIT: usize = 2 << 20;

    fn with_little_memory(test: impl FnOnce(&mut Host) + Send) {
        with_limits(Limits { memory_bytes: LIMIT, ..Limits::default() }, test);
    }

    #[test]
    fn every_way_to_hold_memory_is_charged() {
        for (step, release) in [
            ("text += 'sixteen more....';", "text = '';"),
            ("numbers:push(i);", "int[] none; numbers = none;"),
            ("table[i] = i;", "hashtable none; table = none;"),
            ("create CScriptObject().SetParent(owner);", "destroy owner;"),
            ("schedule(owner, 1000, 'GetObjectID');", "destroy owner;"),
            ("Start(owner.Sleep);", "destroy owner;"),
            ("owner.Changed.Connect(Print);", "destroy owner;"),
        ] {
            with_little_memory(|host| {
                host.run(&format!(
                    "string text; int[] numbers; hashtable table;
                    void Owner::Sleep() {{ Wait(1000); }}
                    object owner = create Owner();
                    void Grow(int steps) {{ for (int i = 0; i < steps; i++) {{ {step} }} }}"
                ));
                host.run("Grow(100)");
                assert_limit(
                    host.fail("Try(Grow, 5000000)"),
                    ErrorKind::MemoryLimit,
                    "limit of 2 MiB",
                );
                assert!(host.memory_used() <= LIMIT, "{step} holds {}", host.memory_used());
                // A task is an entry point, so the failure of one is reported.
                assert!(host.reported().iter().all(|it| it.message.contains("limit of 2 MiB")));
                host.run(release);
            });
        }
    }

    #[test]
    fn it_is_charged_before_it_is_taken() {
        with_little_memory(|host| {
            host.run("string text = 'x'; for (int i = 0; i < 17; i++) text += text;");
            for code in ["string[2000000000] huge;", "text:replace('x', text);"] {
                assert_limit(host.fail(code), ErrorKind::MemoryLimit, "limit of 2 MiB");
            }
        });
    }

    #[test]
    fn what_is_freed_can_be_used_again() {
        with_little_memory(|host| {
            host.run(
                "void Churn() {
                    object o = create_local CScriptObject();
                    int[50000] o.numbers;
                    Assert(RandomInt(2), 'an error frees it too');
                }",
            );
            host.run("for (int i = 0; i < 20; i++) Try(Churn);");
            let settled = host.memory_used();
            host.run("for (int i = 0; i < 200; i++) Try(Churn);");
            assert_eq!(host.memory_used(), settled);
        });
    }
}

mod time {
    use super::*;

    /// Scripts that never end. The last stays inside built-ins nearly all the time.
    const ENDLESS: [&str; 6] = [
        "while (true) {}",
        "int Tree(int n) { return n ? Tree(n - 1) + Tree(n - 1) : 0; } Tree(100);",
        "void Spin() { for (;;) {} } while (true) Try(Spin);",
        "void Spin() { for (;;) {} } while (true) Start(Spin);",
        "bool Less(int a, int b) { for (;;) {} } int[2] pair; pair:sort(Less);",
        "int[200000] many; while (true) many:sort();",
    ];

    fn lasting(time: Duration) -> Limits {
        Limits { time: Some(time), ..Limits::default() }
    }

    #[test]
    fn a_limit_ends_a_call_that_overruns() {
        for code in ENDLESS {
            with_limits(lasting(Duration::from_millis(50)), |host| {
                assert_limit(host.fail(code), ErrorKind::TimeLimit, "time limit");
            });
        }
    }

    #[test]
    fn a_limit_ends_a_tick_that_overruns() {
        with_defaults(|host| {
            host.run("void Spin() { while (true) {} } schedule(0, 1, Spin);");
            host.set_limits(lasting(Duration::from_millis(50))).unwrap();
            assert_limit(host.update(1.0).unwrap_err(), ErrorKind::TimeLimit, "time limit");
        });
    }

    #[test]
    fn a_call_within_the_limit_is_left_alone() {
        with_limits(lasting(Duration::from_secs(3600)), |host| {
            assert_eq!(host.run("int n; while (n < 100000) n++; n"), "100000");
        });
    }

    #[test]
    fn another_thread_can_interrupt() {
        for code in ENDLESS {
            with_defaults(|host| {
                let (handle, (started, has_started)) = (host.interrupt_handle(), mpsc::channel());
                host.function("Started", move || started.send(()).unwrap()).unwrap();
                let other =
                    std::thread::spawn(move || has_started.recv().map(|()| handle.interrupt()));
                let error = host.fail(&format!("Started(); {code}"));
                assert_limit(error, ErrorKind::Interrupted, "interrupted");
                other.join().unwrap().unwrap();
            });
        }
    }

    #[test]
    fn an_interrupt_can_be_withdrawn_and_can_outlive_its_vm() {
        let mut host = Host::new();
        let handle = host.interrupt_handle();
        handle.interrupt();
        assert!(handle.withdraw());
        assert_eq!(host.run("int n; while (n < 1000) n++; n"), "1000");
        drop(host);
        handle.interrupt();
    }
}

#[test]
fn eight_threads_each_run_their_own_vm() {
    let play = |host: &mut Host, player: usize| {
        host.run(&format!(
            "int total;
            int Player() {{ return {player}; }}
            void Coin::OnDestroy() {{ total += Player() * RandomInt(100); }}
            for (int i = 0; i < 2000; i++) destroy create Coin();
            StringCat(total, ' ', create Coin())"
        ))
    };
    let all_are_ready = Barrier::new(8);
    std::thread::scope(|scope| {
        for player in 1..=8 {
            let (alone, all_are_ready) = (play(&mut Host::new(), player), &all_are_ready);
            scope.spawn(move || {
                with_defaults(|host| {
                    all_are_ready.wait();
                    assert_eq!(play(host, player), alone);
                });
            });
        }
    });
}
