//! Live editing, through the library.

mod common;

use common::{Host, TIERS, assert_contains};
use tinscript::{ErrorKind, Severity, Vm};

mod functions {
    use super::*;

    #[test]
    fn a_changed_or_added_one_is_in_force() {
        let mut host =
            Host::with("int Enemy::Damage() { return 1; } object gOrc = create Enemy();");
        host.replace("return 1; }", "return self.Bonus() + Base(); } int Enemy::Bonus() { return 2; } int Base() { return 10; }");
        assert_eq!(host.run("gOrc.Damage()"), "12");
    }

    #[test]
    fn every_kind_of_caller_reaches_the_new_one() {
        let definitions = "void Say() { Print('old'); } void Bell::Ring() { Print('old'); }";
        for redefinition in
            ["Reload('game.tin')", "Exec('game.tin')", &definitions.replace("old", "new")]
        {
            let mut host = Host::with(definitions);
            host.run(
                "object bell = create Bell();
                function global = Say, bound = bell.Ring;
                repeat(0, 10, Say);
                repeat(bell, 10, 'Ring');
                Ripple('Noon').Connect(Say);
                Ripple('Noon').Connect(bell.Ring);
                void Everyone() { Say(); bell.Ring(); global(); bound(); Ripple('Noon').Fire(); }",
            );
            let looked_up = host.get_function::<(), ()>("Say").unwrap();
            let hear = |host: &mut Host| {
                host.run("Everyone()");
                host.update(10.0).unwrap();
                looked_up.call(host, ()).unwrap();
                host.printed()
            };
            (0..300).for_each(|_| assert_eq!(hear(&mut host), ["old"; 9]));
            host.folder.write("game.tin", definitions.replace("old", "new"));
            host.run(redefinition);
            assert_eq!(hear(&mut host), ["new"; 9], "{redefinition}");
        }
    }

    #[test]
    fn a_hot_caller_follows_a_new_signature() {
        let mut host = Host::with("int Scale(int n) { return n * 2; }");
        host.run("string Caller() { return Scale(21); } for (int i = 0; i < 500; i++) Caller();");
        host.edit("float Scale(float n, float by = 0.5) { return n * by; }");
        assert_eq!(host.run("Caller()"), "10.5000");
        host.edit("int Scale() { return 0; }");
        assert_contains(host.fail("Caller()").message(), "argument");
    }

    #[test]
    fn a_removed_one_is_gone() {
        let mut host = Host::with("int Cheat() { return 1; }");
        host.run("function kept = Cheat; int Caller() { return kept(); }");
        host.run("for (int i = 0; i < 500; i++) Caller();");
        host.replace("Cheat", "Other");
        assert_eq!(host.run("StringCat(IsFunction('Cheat'), ' ', bool(kept))"), "false false");
        assert_contains(host.fail("Caller()").message(), "unknown function `Cheat`");
        host.replace("Other", "Cheat");
        assert_eq!(host.run("kept() + Caller()"), "2");
    }

    #[test]
    fn a_removed_override_falls_back_to_the_parent() {
        let own = "string Boss::Cry() { return 'roar'; }";
        let mut host = Host::with(&format!(
            "class Boss : Enemy {{}} string Enemy::Cry() {{ return 'grr'; }} {own}"
        ));
        host.run("object boss = create Boss(); string Cry() { return boss.Cry(); }");
        host.run("for (int i = 0; i < 500; i++) Cry();");
        host.replace(own, "");
        assert_eq!(host.run("Cry()"), "grr");
    }

    #[test]
    fn a_removed_replacement_uncovers_the_built_in() {
        let mut host = Host::with("int StringLen(string text) { return -1; }");
        assert_eq!(host.run("StringLen('abc')"), "-1");
        host.edit("// Nothing is left.");
        assert_eq!(host.run("StringLen('abc')"), "3");
    }

    #[test]
    fn one_that_has_moved_to_another_file_stays() {
        let mut host = Host::with("int Speed() { return 1; }");
        host.folder.write("other.tin", "int Speed() { return 2; }");
        host.exec_file("other.tin").unwrap();
        host.edit("// Nothing is left.");
        assert_eq!(host.run("Speed()"), "2");
    }

    #[test]
    fn a_call_in_progress_finishes_in_the_old_body() {
        let script = "
            string Walk(int depth, bool edit) {
                if (depth > 0) return 'old ' + Walk(depth - 1, edit) + ' old';
                if (edit) { EDIT; return Walk(0, false) + ' old'; }
                return 'old';
            }";
        for edit in ["Reload('game.tin')", "Exec('game.tin')", "HostReload()"] {
            for earlier_calls in [0, 500] {
                let mut host = Host::with(&script.replace("EDIT", edit));
                host.function("HostReload", |vm: &mut Vm| vm.reload("game.tin")).unwrap();
                host.run(&format!("for (int i = 0; i < {earlier_calls}; i++) Walk(2, false);"));
                host.folder.write("game.tin", "string Walk(float a, bool b) { return 'new'; }");
                assert_eq!(host.run("Walk(2, true)"), "old old new old old old", "{edit}");
                assert_eq!(host.run("Walk(2, true)"), "new");
            }
        }
    }

    #[test]
    fn a_hot_loop_sees_an_edit_at_its_next_call() {
        let script = "
            int Step() { return 1; }
            int Sum() {
                int sum;
                for (int i = 0; i < 1000; i++) {
                    if (i == 900) Reload('game.tin');
                    sum += Step();
                }
                return sum;
            }";
        let mut host = Host::with(script);
        host.folder.write("game.tin", "float Step() { return 1000; }");
        assert_eq!(host.run("Sum()"), "100900");
    }

    #[test]
    fn a_waiting_task_finishes_in_the_old_body() {
        for earlier_ticks in [0, 500] {
            let mut host = Host::with(
                "string Helper() { return 'old'; }
                void Rest(int n) { Wait(10); Print('old body, ', Helper(), ' helper, ', n); }
                void Guard() { for (int n = 0; true; n++) Rest(n); }
                Start(Guard);",
            );
            (0..earlier_ticks).for_each(|_| host.update(10.0).unwrap());
            host.printed();
            host.edit(
                "string Helper() { return 'new'; }
                void Rest(string n) { Wait(10); Print('new body, ', n); }",
            );
            (0..2).for_each(|_| host.update(10.0).unwrap());
            let old = format!("old body, new helper, {earlier_ticks}");
            assert_eq!(host.printed(), [old, format!("new body, {}", earlier_ticks + 1)]);
        }
    }

    #[test]
    fn a_recurring_error_is_reported_again_after_an_edit() {
        let mut host = Host::with("void Step() { Assert(false, 'one'); } repeat(0, 1, Step);");
        let errors_of_five_ticks = |host: &mut Host| {
            (0..5).for_each(|_| host.update(1.0).unwrap());
            host.reported().len()
        };
        assert_eq!(errors_of_five_ticks(&mut host), 1);
        host.replace("one", "two");
        assert_eq!(errors_of_five_ticks(&mut host), 1);
        host.replace("false", "true");
        assert_eq!(errors_of_five_ticks(&mut host), 0);
    }
}

mod top_level {
    use super::*;

    #[test]
    fn only_new_and_changed_globals_are_initialised() {
        let mut host = Host::with("int kept = 1, tuned = 2; object hero = create CScriptObject();");
        host.run("kept = 10; tuned = 20; int hero.gold = 30;");
        host.replace("tuned = 2;", "tuned = 3; int added = kept + 1;");
        assert_eq!(host.run("Format('{} {} {} {}', kept, tuned, added, hero.gold)"), "10 3 11 30");
    }

    #[test]
    fn only_new_and_changed_table_entries_are_initialised() {
        let mut host = Host::with("hashtable h; int h['kept'] = 1; int h['tuned'] = 2;");
        host.run("h['kept'] = 10; h['tuned'] = 20; h['own'] = 30;");
        host.replace("= 2;", "= 3; int h['added'] = 4;");
        assert_eq!(host.run("h"), "{kept: 10, tuned: 3, own: 30, added: 4}");
    }

    #[test]
    fn a_changed_constant_reaches_the_hot_functions_of_other_files() {
        let mut host = Host::with("const int kSpeed = 1;");
        host.run("int Speed() { return kSpeed; } for (int i = 0; i < 500; i++) Speed();");
        host.replace("1", "2");
        assert_eq!(host.run("Speed()"), "2");
    }

    #[test]
    fn blanks_and_comments_are_no_change() {
        let mut host = Host::with("int score = 1+2; Print('start');");
        host.run("score = 50");
        host.edit("// Scores.\r\nint score = 1 + /* two */ 2;\r\n\r\nPrint( 'start' );\r\n");
        assert_eq!(host.run("score"), "50");
        assert_eq!(host.printed(), ["start"]);
    }

    #[test]
    fn new_includes_and_links_run() {
        let mut host = Host::with("class Orc {} object orc = create Orc();");
        host.folder.write("a.tin", "Print('a'); string Enemy::Cry() { return 'grr'; }");
        host.folder.write("b.tin", "Print('b'); int gFromB = 5;");
        let added = "Include('a.tin'); include('b.tin'); LinkNamespaces('Orc', 'Enemy');";
        host.replace("class", &format!("{added} int next = gFromB + 1; class"));
        assert_eq!(host.printed(), ["a", "b"]);
        assert_eq!(host.run("StringCat(orc.Cry(), next)"), "grr6");
    }

    #[test]
    fn another_changed_statement_gets_a_note_and_does_not_run() {
        let mut host = Host::with("Print('same');\nPrint('old');");
        host.printed();
        host.replace("old", "new");
        assert_eq!(host.printed(), [""; 0]);
        let [note] = &host.reported()[..] else { panic!("expected one note") };
        assert_eq!((note.severity, host.error_count()), (Severity::Note, 0));
        assert_contains(&note.to_string(), "Print('new');");
    }

    #[test]
    fn a_global_of_another_type_is_a_new_variable() {
        let mut host = Host::with(
            "int level = 1;
            void Watch() { Wait(10); level++; Print(type(level), ' ', level); }",
        );
        host.run("level = 7; Start(Watch);");
        host.edit("string level = 'cave';");
        host.update(10.0).unwrap();
        assert_eq!(host.printed(), ["int 8"]);
        assert_eq!(host.run("level"), "cave");
    }

    #[test]
    fn a_global_that_another_file_names_keeps_its_type() {
        let mut host = Host::with("int level = 1;");
        host.folder.write("hud.tin", "int Shown() { return level; }");
        host.exec_file("hud.tin").unwrap();
        let refusal = host.try_edit("string level = 'cave'; void Added() {}").unwrap_err();
        assert_contains(refusal.message(), "hud.tin");
        assert_eq!(host.run("StringCat(level, Shown(), IsFunction('Added'))"), "11false");

        host.folder.write("hud.tin", "int Shown() { return 0; }");
        host.reload("hud.tin").unwrap();
        host.reload("game.tin").unwrap();
        assert_eq!(host.run("level"), "cave");
    }

    #[test]
    fn other_parents_are_refused() {
        for link in [
            "class Orc : Enemy {}",
            "void Orc::OnCreate() : Enemy {}",
            "LinkNamespaces('Orc', 'Enemy');",
        ] {
            let script =
                format!("class Enemy {{}} class Ally {{}} int Version() {{ return 1; }} {link}");
            let mut host = Host::with(&script);
            let edited = script.replace('1', "2").replace(link, &link.replace("Enemy", "Ally"));
            let refusal = host.try_edit(&edited).unwrap_err();
            ["Orc", "Enemy", "Ally"].iter().for_each(|it| assert_contains(refusal.message(), it));
            assert_eq!(host.run("create Orc().HasNamespace('Ally')"), "false");
            assert_eq!(host.run("Version()"), "1", "{link}");
        }
    }
}

mod live_values {
    use super::*;

    /// For each way to declare a member: two owners `a` and `b`, whose member `m` is declared by
    /// `old`, go through `setup` and then an edit to `new`. `expected` has `a.m` and `b.m`.
    #[track_caller]
    fn check(old: &str, setup: &str, new: &str, expected: &str) {
        let objects = "object a = create Thing(), b = create Thing();";
        for (template, owners, member) in [
            ("class Thing { int other = 1; MEMBER }", objects, " m"),
            ("class Base { MEMBER } class Thing : Base { int other = 1; }", objects, " m"),
            ("void Thing::OnCreate() { MEMBER int self.other = 1; }", objects, " self.m"),
            ("struct Thing { MEMBER int other = 1; }", "Thing a, b;", " m"),
        ] {
            let script = |text: &str| template.replace("MEMBER", &text.replace(" m", member));
            let mut host = Host::with(&script(old));
            host.run(&format!("int count; int Next() {{ return ++count; }} {owners}"));
            host.run(&format!("a.other = 5; {setup}"));
            host.run("int Other() { return a.other; } for (int i = 0; i < 500; i++) Other();");
            host.edit(&script(new));
            assert_eq!(host.run("StringCat(a.m, ' ', b.m)"), expected, "{template}");
            assert_eq!(host.run("Other()"), "5", "{template}");
        }
    }

    #[test]
    fn a_new_member_gets_its_initialiser() {
        check("", "", "string m = 'new';", "new new");
        check("", "", "float m;", "0.0000 0.0000");
        check("", "", "int[] m = {1, 2};", "{1, 2} {1, 2}");
    }

    #[test]
    fn an_initialiser_runs_once_for_each_owner() {
        check("", "", "int m = Next() * 0 + 3;", "3 3");
        let mut host =
            Host::with("class Orc {} object a = create Orc(), b = create Orc(); int count;");
        host.replace("{}", "{ int serial = ++count; }");
        assert_eq!(host.run("Format('{} {} {}', a.serial, b.serial, count)"), "1 2 2");
    }

    #[test]
    fn a_changed_default_reaches_those_that_hold_the_old_one() {
        check("int m = 10;", "a.m = 4;", "int m = 20;", "4 20");
        check("string m;", "a.m = 'own';", "string m = 'new';", "own new");
    }

    #[test]
    fn another_type_converts_or_initialises() {
        check("int m = 1;", "a.m = 4; b.m = 5;", "float m = 1;", "4.0000 5.0000");
        check("string m;", "a.m = '12'; b.m = 'lots';", "int m = 7;", "12 7");
        check("vector3f m;", "a.m.x = 1;", "int m = 7;", "7 7");
    }

    #[test]
    fn an_initialiser_that_needs_a_local_gives_the_default_of_the_type() {
        let mut host =
            Host::with("void Orc::OnCreate() { Print('born'); } object orc = create Orc();");
        host.replace(
            "'born');",
            "'born'); int n = 5; int self.rage = n; if (n) int self.rare = 1;",
        );
        assert_eq!(host.run("StringCat(orc.rage, ' ', orc.HasMember('rare'))"), "0 false");
        assert_eq!(host.printed(), ["born"]);
        assert_eq!(host.run("create Orc().rage"), "5");
    }

    #[test]
    fn new_properties_of_every_kind_work() {
        let mut host = Host::with("class Orc { int hp = 3; } object orc = create Orc();");
        host.replace(
            "hp = 3;",
            "hp = 3; lazy int first = self.hp; computed int now = self.hp;
            callback OnHit = Print; ripple Died(); readonly int rank = 2;",
        );
        host.run("orc.hp = 4; orc.first; orc.hp = 5; orc.OnHit(orc.first, orc.now, orc.rank);");
        assert_eq!(host.printed(), ["452"]);
        assert_eq!(host.run("orc.Died.Count()"), "0");
        assert_contains(host.fail("orc.rank = 3").message(), "readonly");
    }

    #[test]
    fn a_new_field_reaches_structs_wherever_they_are() {
        let mut host = Host::with("struct Stats { int armor; }");
        host.run(
            "struct Outer { Stats inner; }
            Outer outer = Outer(Stats(1));
            Stats[] list = {Stats(2)};
            hashtable table; table['key'] = Stats(3);
            object o = create CScriptObject(); Stats o.stats = Stats(4);
            void Later() { Stats local = Stats(5); Wait(1); Print(local); } Start(Later);
            schedule(0, 2, 'Print', Stats(6));",
        );
        host.edit("struct Stats { int luck = 9; int armor; }");
        host.run("Print(outer.inner); Print(list[0]); Print(table['key']); Print(o.stats);");
        host.update(2.0).unwrap();
        let expected = [1, 2, 3, 4, 5, 6].map(|n| format!("Stats{{luck: 9, armor: {n}}}"));
        assert_eq!(host.printed(), expected);
    }

    #[test]
    fn a_hot_method_in_progress_finds_members_that_have_moved() {
        let script = "
            struct Purse { int coins; }
            class Miner { int ore; }
            string Miner::Dig() {
                Purse purse;
                for (int i = 0; i < 1000; i++) {
                    if (i == 900) Reload('game.tin');
                    self.ore += 1;
                    purse.coins += 2;
                }
                return StringCat(self.ore, ' ', purse.coins);
            }";
        let mut host = Host::with(script);
        let edited = script.replace("int coins", "string owner; float coins");
        host.folder.write("game.tin", edited.replace("int ore", "string name; float ore"));
        assert_eq!(host.run("create Miner().Dig()"), "1000.0000 2000.0000");
    }
}

mod whole_files {
    use super::*;

    const GOOD: &str = "
        class Orc { int hp = 1; }
        object orc = create Orc();
        int tuned = 1;
        int Version() { return 1; }
        void Doomed() {}";

    const STATE: &str = "Format('{} {} {} {} {}', orc.hp, tuned, Version(), IsFunction('Doomed'), IsGlobal('added'))";

    #[test]
    fn a_bad_reload_changes_nothing_and_the_next_good_one_works() {
        let better = GOOD.replace('1', "2").replace("void Doomed() {}", "int added;");
        for mistake in ["void Broken( {", "int n = nothing;", "class A : B {} class B : A {}"] {
            let mut host = Host::with(GOOD);
            let error = host.try_edit(&format!("{better} {mistake}")).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Compile, "{error}");
            assert_eq!(host.run(STATE), "1 1 1 true false", "{mistake}");
            host.edit(&better);
            assert_eq!(host.run(STATE), "2 2 2 false true", "{mistake}");
        }
    }

    #[test]
    fn a_script_hears_of_a_failed_reload_and_goes_on() {
        let mut host = Host::with(GOOD);
        host.folder.write("game.tin", b"\xff");
        assert_eq!(host.run("Reload('game.tin')"), "false");
        std::fs::remove_file(host.folder.path("game.tin")).unwrap();
        assert_eq!(host.run("Reload('game.tin')"), "false");
        let [undecodable, missing] = &host.reported()[..] else { panic!("expected two errors") };
        assert_contains(&undecodable.message, "not UTF-8");
        assert_contains(&missing.message, "cannot read game.tin");
        assert_eq!(host.run(STATE), "1 1 1 true false");
    }

    #[test]
    fn reload_changed_takes_each_edit_and_reports_each_mistake_once() {
        let mut host = Host::with(GOOD);
        let twice = |host: &mut Host| [(); 2].map(|()| host.reload_changed().unwrap());
        assert_eq!(twice(&mut host), [0, 0]);
        host.folder.write("game.tin", "int n = ;");
        assert_eq!((twice(&mut host), host.reported().len()), ([0, 0], 1));
        host.folder.write("game.tin", GOOD.replace('1', "2"));
        assert_eq!(twice(&mut host), [1, 0]);
        assert_eq!(host.run("Version()"), "2");
    }

    /// Reloads hundreds of versions of a script. In each, `TYPE` and `NUMBER` differ from the last.
    #[track_caller]
    fn assert_memory_is_steady(script: &str) {
        let version = |n: usize| {
            script.replace("TYPE", ["int", "string"][n % 2]).replace("NUMBER", &n.to_string())
        };
        let mut host = Host::with(&version(1000));
        let mut used_after = |versions: std::ops::Range<usize>| {
            for n in versions {
                host.edit(&version(n));
                host.run("for (int i = 0; i < 30; i++) Use();");
            }
            host.memory_used()
        };
        let settled = used_after(1001..1051);
        let later = used_after(1051..1351);
        assert!(later <= settled, "it grew from {settled} to {later} bytes");
    }

    #[test]
    fn many_reloads_take_no_more_memory() {
        assert_memory_is_steady(
            "struct Stats { TYPE armor = NUMBER; }
            class Orc { TYPE hp = NUMBER; Stats stats; }
            void Orc::OnCreate() { string self.cry = 'the cry of version NUMBER'; }
            string title = 'the title of version NUMBER';
            object orc = create Orc();
            string Use() { return StringCat('a literal of version NUMBER', orc.cry); }",
        );
    }

    #[test]
    fn the_old_variable_of_a_retyped_global_is_freed() {
        assert_memory_is_steady("TYPE[1000] cells; void Use() { cells[0] = NUMBER; }");
    }
}

mod calls_in_progress {
    use super::*;

    #[test]
    fn an_old_hook_that_has_yet_to_start_keeps_a_retyped_global() {
        let script = "
            string title = 'old';
            void Parent::OnCreate() { Reload('game.tin'); }
            void Child::OnCreate() : Parent {
                int length;
                for (int i = 0; i < 100; i++) length += StringLen(title);
                Print(length);
            }";
        for tier in TIERS {
            let mut host = Host::with(script);
            host.set_tier(tier);
            host.folder.write(
                "game.tin",
                "int title = 1; void Parent::OnCreate() {} void Child::OnCreate() : Parent {}",
            );
            host.run("create Child()");
            assert_eq!(host.printed(), ["300"], "{tier:?}");
            host.verify_heap().unwrap();
        }
    }

    #[test]
    fn every_tier_initialises_the_same_copies_of_a_struct() {
        let script = "
            struct Stats { int armor; }
            struct Kit { Stats stats; }
            int count;
            bool is_time;
            void Edit() { if (is_time) Reload('game.tin'); }
            void Read(Stats stats) { Edit(); if (is_time) Print(stats); }
            void ReadKit(Kit kit) { Read(kit.stats); }
            void Stats::Look() { Edit(); if (is_time) Print(self); }
            void Stats::Grow() { self.armor++; Edit(); }
            void Kit::Look() { Edit(); }
            Stats shared;
            void Use() { Stats own; Kit kit; CALL; if (is_time) Print(own, kit, shared, count); }";
        for call in [
            "Read(own)",
            "ReadKit(kit)",
            "own.Look()",
            "own.Grow()",
            "kit.stats.Grow()",
            "kit.Look()",
            "shared.Grow()",
        ] {
            let script = script.replace("CALL", call);
            let seen = TIERS.map(|tier| {
                let mut host = Host::with(&script);
                host.set_tier(tier);
                host.folder.write(
                    "game.tin",
                    script.replace("armor; }", "armor; int serial = ++count; }"),
                );
                host.run("for (int i = 0; i < 50; i++) Use(); is_time = true; Use();");
                host.printed()
            });
            assert_contains(&seen[0].concat(), "serial: ");
            seen.iter().for_each(|lines| assert_eq!(*lines, seen[0], "{call}"));
        }
    }
}
