//! A typo, a limit or a file saved half-way never costs a running game.

mod common;

use common::{Host, TIERS, assert_contains};
use tinscript::{ErrorKind, Limits, Vm};

mod undoing {
    use super::*;

    const GAME: &str = "
        struct Stats { int armor = 1; }
        class Orc { int hp = 1; Stats stats; }
        object orc = create Orc();
        int[] scores = {1, 2};
        hashtable notes;
        int tuned = 1, count;
        int Version() { return 1; }
        int Price() { return 5; }
        int Meddle() {
            orc.hp += 10; orc.stats.armor++; int orc.extra = 1;
            scores:push(RandomInt(1000)); notes['seen'] = ++count;
            repeat(0, 1, 'Print', 'repeating');
            Ripple('Noon').Connect(Print);
            create CScriptObject();
            return 0;
        }";

    /// All that a script can see, but for ids.
    fn state(host: &mut Host) -> String {
        host.verify_heap().unwrap();
        host.run("ListGlobals('int'); Print(notes); orc.ListMembers(); ListNamespaces('Elf'); ");
        let rest = host.run("StringCat(Version(), Ripple('Noon').Count(), Stats())");
        let has_work = host.has_work();
        format!("{:?} {rest} {has_work} {}", host.printed(), host.objects("CScriptObject").len())
    }

    #[test]
    fn the_next_good_reload_leaves_everything_as_if_the_bad_one_had_not_happened() {
        let edits = [
            ("int tuned", "int price = Prce(); int lives = 3; int tuned"),
            (
                "int tuned = 1,",
                "string tuned = 'retyped'; int meddled = Meddle(), price = Prce(); int",
            ),
            ("int hp = 1;", "float hp = 2; int meddled = Meddle(); int price = Prce();"),
            ("int armor = 1;", "string name = 'new'; int price = Prce(); int armor = 2;"),
            (
                "int tuned",
                "class Elf : Orc { int price = Prce(); } object elf = create Elf(); int tuned",
            ),
            ("int tuned", "struct Tag { int price = Prce(); } Tag tag; int tuned"),
            ("int tuned", "void Orc::OnCreate() { int self.price = Prce(); } int tuned"),
        ];
        for (tier, (old, new)) in TIERS.into_iter().flat_map(|tier| edits.map(|it| (tier, it))) {
            let bad = GAME.replace(old, new).replace("return 1;", "return 2;");
            let (mut unlucky, mut lucky) = (Host::with(GAME), Host::with(GAME));
            unlucky.set_tier(tier);
            assert_contains(unlucky.try_edit(&bad).unwrap_err().message(), "`Prce`");
            assert_eq!(state(&mut unlucky), state(&mut lucky), "{new}");
            for host in [&mut unlucky, &mut lucky] {
                host.edit(&bad.replace("Prce", "Price"));
            }
            assert_eq!(state(&mut unlucky), state(&mut lucky), "{new}");
        }
    }

    #[test]
    fn a_script_hears_false_and_its_own_variables_stay() {
        let mut host = Host::with(GAME);
        host.folder.write("game.tin", GAME.replace("int armor = 1;", "int price = Prce();"));
        host.run(
            "string Attempt() { Stats own = Stats(7); return StringCat(Reload('game.tin'), own); }",
        );
        assert_eq!(host.run("Attempt()"), "falseStats{armor: 7}");
        assert_eq!(host.reported().len(), 1);
    }

    #[test]
    fn calls_in_progress_keep_their_arguments_and_their_place_in_a_table() {
        for tier in TIERS {
            let mut host = Host::with(GAME);
            host.set_tier(tier);
            host.folder.write(
                "game.tin",
                GAME.replace("int armor = 1;", "") + "int bad = (notes[9] = 9) + Prce();",
            );
            host.run(
                "void Look(Stats stats, bool edit) { if (edit) Print(Reload('game.tin'), stats); }
                void Use(bool edit) { Stats own = Stats(7); Look(own, edit); }
                for (int i = 0; i < 50; i++) { Use(false); notes[i % 4] = i % 4; }
                notes:remove(0);
                foreach (int n : notes) { Use(n == 2); Print(n); }",
            );
            assert_eq!(host.printed(), ["1", "falseStats{armor: 7}", "2", "3"], "{tier:?}");
            assert_eq!(host.reported().len(), 1);
        }
    }

    #[test]
    fn parents_the_world_and_the_clock_go_back() {
        let mut host = Host::with(GAME);
        host.run(
            "object home = create CScriptObject(); orc.SetParent(home);
            int Upset() { orc.SetParent(create CScriptObject()); SetWorld(create CWorld()); SimPause(); return Prce(); }",
        );
        host.try_edit(&format!("{GAME} int bad = Upset();")).unwrap_err();
        host.update(5.0).unwrap();
        assert_eq!(host.run("orc.GetParent() == home && orc.GetWorld() == GetWorld()"), "true");
        assert_eq!(host.time(), 5.0);
        host.verify_heap().unwrap();
    }

    #[test]
    fn a_task_that_an_initialiser_has_woken_goes_on_with_the_old_definitions() {
        let mut host = Host::with(GAME);
        host.run(
            "void Listen() { Ripple('Noon').Wait(); Stats own; orc.Changed.Wait(); Print(own); }
            int Wake() { Ripple('Noon').Fire(); return Prce(); }
            Start(Listen);",
        );
        host.try_edit(&(GAME.replace("int armor = 1;", "string name;") + "int bad = Wake();"))
            .unwrap_err();
        host.run("orc.hp = 5");
        assert_eq!(host.printed(), ["Stats{armor: 1}"]);
    }

    #[test]
    fn a_limit_or_an_interrupt_leaves_no_object_half_initialised() {
        let script = "class Orc { int hp = 1; } object[] orcs; int made;";
        let mut host = Host::with(script);
        host.run("for (int i = 0; i < 2000; i++) orcs:push(create Orc());");
        let handle = host.interrupt_handle();
        host.function("Stop", move || handle.interrupt()).unwrap();
        host.run("int Stopping() { if (++made == 1000) Stop(); return 1; } int Endless() { while (++made >= 1000) {} return 1; }");
        let memory_bytes = host.memory_used() + (1 << 20);
        let time = Some(std::time::Duration::from_millis(100));
        for (field, time, kind) in [
            ("int mana = Stopping();", None, ErrorKind::Interrupted),
            ("int mana = Endless();", time, ErrorKind::TimeLimit),
            ("int[1000] mana;", None, ErrorKind::MemoryLimit),
            ("hashtable a, b, c, d, e, f, g, h;", None, ErrorKind::MemoryLimit),
        ] {
            host.set_limits(Limits { memory_bytes, time, ..Limits::default() }).unwrap();
            let error = host.try_edit(&script.replace("hp = 1;", &format!("hp = 2; {field}")));
            assert_eq!(error.unwrap_err().kind(), kind, "{field}");
            host.set_limits(Limits::default()).unwrap();
            assert_eq!(
                host.run("StringCat(made, orcs[0].hp, orcs[0].HasMember('mana'))"),
                "01false"
            );
            host.verify_heap().unwrap();
        }
        host.edit(&script.replace("hp = 1;", "hp = 1; int mana = ++made;"));
        assert_eq!(host.run("orcs[1999].mana"), "2000");
    }

    #[test]
    fn running_a_file_again_and_linking_are_undone_too() {
        let mut host = Host::with(GAME);
        let before = state(&mut host);
        host.folder
            .write("other.tin", "class Orc { int price = Prce(); } int Version() { return 2; }");
        assert_contains(host.exec_file("other.tin").unwrap_err().message(), "`Prce`");
        host.run("class Priced { int price = Prce(); }");
        assert_contains(host.fail("LinkNamespaces('Orc', 'Priced')").message(), "`Prce`");
        assert_eq!(state(&mut host), before);
        host.run("int Prce() { return 4; } LinkNamespaces('Orc', 'Priced');");
        assert_eq!(host.run("orc.price"), "4");
    }

    #[test]
    fn what_the_host_registers_meanwhile_stays() {
        let mut host = Host::with(GAME);
        let register = |vm: &mut Vm| {
            vm.add_class::<u8>("Byte")?.constructor(|| 0);
            vm.constant("LATE", 7)?;
            vm.function("Late", || 8).map(|()| 0)
        };
        host.function("Register", register).unwrap();
        host.try_edit(&format!("{GAME} int done = Register() + Prce();")).unwrap_err();
        assert_eq!(host.run("StringCat(LATE, Late(), IsObject(create Byte()))"), "78true");
        host.verify_heap().unwrap();
    }

    #[test]
    fn a_broken_include_undoes_the_reload_until_it_is_mended() {
        let mut host = Host::with(GAME);
        host.folder.write("shop.tin", "int price = Prce(); int lives = 3;");
        host.folder.write(
            "game.tin",
            format!("include('shop.tin'); {}", GAME.replace("return 1", "return lives")),
        );
        assert_eq!((host.reload_changed().unwrap(), host.reported().len()), (0, 2));
        assert_eq!(host.run("StringCat(Version(), IsGlobal('lives'))"), "1false");
        host.folder.write("shop.tin", "int price = Price(); int lives = 3;");
        assert_eq!(host.reload_changed().unwrap(), 2);
        assert_eq!(host.run("Version()"), "3");
    }

    #[test]
    fn globals_that_a_failed_first_run_never_reached_get_their_values() {
        let mut host = Host::new();
        host.folder.write("game.tin", "int kept = 1; int price = Prce(), lives = 3; int[2] slots;");
        host.exec_file("game.tin").unwrap_err();
        host.run("kept = 2");
        host.replace("Prce()", "5");
        assert_eq!(host.run("StringCat(kept, price, lives, slots)"), "253{0, 0}");
    }

    #[test]
    fn a_new_field_and_a_new_global_may_each_read_the_other() {
        let mut host = Host::with(GAME);
        host.replace(
            "class Orc {",
            "int base = 7; int Base() { return base; } class Orc { int mana = Base();",
        );
        host.replace("int mana", "int rage = Price(); int mana");
        host.replace("int rage = Price();", "int rage = Price(); int luck = Price() + 1;");
        host.edit(
            &(host.folder.read("game.tin").replace("int luck", "int wit = Price(); int luck")
                + "int total = orc.wit;"),
        );
        assert_eq!(host.run("StringCat(orc.mana, orc.rage, orc.luck, total)"), "7565");
    }
}

mod removing {
    use super::*;

    /// Loads `kept` and `removed` as one file, and then saves it without the second.
    fn outcome(kept: &str, removed: &str) -> Result<(), String> {
        let mut host = Host::with(&format!("{kept}\n{removed}"));
        let refusal = host.try_edit(kept).err().map(|error| {
            assert_eq!(error.kind(), ErrorKind::Compile, "{error}");
            assert_eq!(error.place().map(|place| place.file()), Some("game.tin"), "{error}");
            error.message().to_owned()
        });
        host.verify_heap().unwrap();
        refusal.map_or(Ok(()), Err)
    }

    #[test]
    fn what_is_still_used_is_refused() {
        for (kept, removed, name) in [
            ("void Use() { Gone(); }", "void Gone() {}", "Gone"),
            ("void Use() { Start(Gone); }", "void Gone() {}", "Gone"),
            ("void Use() { schedule(0, 1, 'Gone'); }", "void Gone() {}", "Gone"),
            ("schedule(0, 1, 'Gone');", "void Gone() {}", "Gone"),
            ("class Orc { int hp = Gone(); }", "int Gone() { return 1; }", "Gone"),
            ("void Use(object o) { o.Gone(); }", "void Orc::Gone() {}", "Orc::Gone"),
            ("void Use(object o) { Start(o.Gone); }", "void Orc::Gone() {}", "Orc::Gone"),
            (
                "void Orc::Use() { self.Gone(); } void Elf::Gone() {}",
                "void Orc::Gone() {}",
                "Orc::Gone",
            ),
            (
                "void Elf::Gone() {} object o = create Orc(); void Use() { o.Gone(); }",
                "void Orc::Gone() {}",
                "Orc::Gone",
            ),
            (
                "class Boss : Orc {} void Boss::Gone() { super::Gone(); }",
                "void Orc::Gone() {}",
                "Orc::Gone",
            ),
            (
                "struct Stats { int n; } void Use(Stats s) { s.Gone(); }",
                "void Stats::Gone() {}",
                "Stats::Gone",
            ),
            (
                "int Use(object o) { return o.power; }",
                "class Orc { computed int power = 1; }",
                "Orc::power",
            ),
            ("void Use() { create Orc(); }", "class Orc { int hp; }", "Orc"),
        ] {
            assert_contains(
                &outcome(kept, removed).expect_err(kept),
                &format!("would remove `{name}`"),
            );
        }
    }

    #[test]
    fn what_is_unused_guarded_or_replaced_may_go() {
        for (kept, removed) in [
            ("int n;", "void Gone() {} void Use() { Gone(); }"),
            ("void Use() { if (IsFunction('Gone')) Gone(); }", "void Gone() {}"),
            ("void Use(object o) { if (o.HasMethod('Gone')) o.Gone(); }", "void Orc::Gone() {}"),
            ("void Use() { StringLen(''); }", "int StringLen(string s) { return 0; }"),
            (
                "class Boss : Orc {} void Orc::Cry() {} void Use(object o) { o.Cry(); }",
                "void Boss::Cry() {}",
            ),
            ("void Elf::Cry() {} void Use(object o) { o.Cry(); }", "void Orc::Cry() {}"),
            (
                "void Elf::Cry() {} void Elf::Use() { self.Cry(); } create Orc();",
                "void Orc::Cry() {}",
            ),
            ("int[] list; void Use() { list.count(); } create Orc();", "void Orc::count() {}"),
            (
                "class Boss : Orc {} void Boss::OnStep(float dt) { super::OnStep(dt); }",
                "void Orc::OnStep(float dt) {}",
            ),
        ] {
            assert_eq!(outcome(kept, removed), Ok(()), "{kept}");
        }
    }

    #[test]
    fn a_waiting_task_outlives_a_file_that_is_saved_half_way() {
        let first_half = "int steps; void Begin() {}\n";
        let script = format!(
            "{first_half}void Live() {{ Begin(); while (true) {{ Wait(1); Step(); }} }} void Step() {{ steps++; }}"
        );
        let mut host = Host::with(&script);
        host.run("Start(Live)");
        let error = host.try_edit(first_half).unwrap_err();
        assert_contains(&error.to_string(), "would remove `Step`");
        assert_eq!(error.place().unwrap().line(), 2);
        for blank in ["", "\u{feff}\r\n"] {
            assert_contains(host.try_edit(blank).unwrap_err().message(), "game.tin is empty");
        }
        // The task is past its call of this one.
        host.edit(&script.replace("void Begin() {}", "").replace("Begin();", ""));
        host.update(1.0).unwrap();
        assert_eq!(host.run("steps"), "1");
    }

    #[test]
    fn definitions_may_move_to_a_newly_included_file() {
        let moved = "class Orc { int hp = 1; } int Orc::Health() { return self.hp; } int One() { return 1; }";
        let kept = "object orc = create Orc(); int Use() { return orc.Health() + create Orc().hp + One(); }";
        let mut host = Host::with(&format!("{moved} {kept}"));
        host.run("orc.hp = 5");
        host.folder.write("other.tin", "int unrelated;");
        assert_contains(
            host.try_edit(&format!("include('other.tin'); {kept}")).unwrap_err().message(),
            "would remove",
        );
        host.folder.write("other.tin", moved);
        host.reload("game.tin").unwrap();
        assert_eq!(host.run("Use()"), "7");
    }

    #[test]
    fn names_may_change_across_files_that_are_saved_together() {
        let [ping, pong] = [
            "int Ping(int n) { return n ? Pong(n - 1) : 1; }",
            "int Pong(int n) { return n ? Ping(n - 1) : 2; }",
        ];
        let mut host = Host::with(ping);
        host.folder.write("other.tin", pong);
        host.exec_file("other.tin").unwrap();
        let rename = |text: &str| text.replace("ng(", "ngs(");
        host.folder.write("game.tin", rename(ping));
        assert_eq!(host.reload_changed().unwrap(), 0);
        assert_contains(&host.reported()[0].to_string(), "other.tin");
        host.folder.write("other.tin", rename(pong) + "int bad = Prce();");
        assert_eq!((host.reload_changed().unwrap(), host.reported().len()), (0, 1));
        assert_eq!(host.run("Ping(3)"), "2");
        host.folder.write("other.tin", rename(pong));
        assert_eq!(host.reload_changed().unwrap(), 2);
        assert_eq!(host.run("Pings(3)"), "2");
    }
}
