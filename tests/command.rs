//! The `tin` command, run as a process.

#![cfg(feature = "cli")]

mod common;

use std::io::{BufRead, BufReader};

use common::{Folder, Outcome, Process, assert_contains};

#[track_caller]
fn run(script: &str, options: &[&str]) -> Outcome {
    Folder::with(&[("main.tin", script)]).tin(&[&["run", "main.tin"], options].concat())
}

mod sources {
    use super::*;

    #[test]
    fn a_file_runs_with_or_without_the_word_run() {
        let folder = Folder::with(&[("main.tin", "Print(6 * 7);"), ("old.ts", "Print(1);")]);
        folder.tin(&["run", "main.tin"]).prints("42\n");
        folder.tin(&["main.tin"]).prints("42\n");
        folder.tin(&["run", "--no-jit", "main.tin"]).prints("42\n");
        folder.tin(&["old.ts"]).prints("1\n");
    }

    #[test]
    fn code_on_the_command_line_needs_no_last_semicolon() {
        let folder = Folder::new();
        folder.tin(&["-e", "Print(1); Print(2);"]).prints("1\n2\n");
        folder.tin(&["-e", "Print(1) // One."]).prints("1\n");
        folder.tin(&["-e", "schedule(0, 1, 'Print', 'later')"]).prints("later\n");
        folder.tin(&["-e", "Print(nothing)"]).fails_with("<code>:1:7");
    }

    #[test]
    fn piped_input_runs_as_one_script() {
        let folder = Folder::new();
        let script = "Print(Late());\n1 + 1;\nint Late() { return 5; }\n";
        folder.tin_with_input(&[], script).prints("5\n");
        folder.tin_with_input(&[], "").prints("");
        let broken = folder.tin_with_input(&[], "Print(1);\nint n = ;\n");
        assert_eq!(broken.fails_with("<stdin>:2:9").out, "");
    }

    #[test]
    fn interactive_takes_lines_after_the_file() {
        let folder = Folder::with(&[("main.tin", "int gLives = 3; Print('ready');")]);
        let lines = "gLives + 1\nint Twice(int n) {\n return 2 * n;\n}\nTwice(gLives);\n";
        folder.tin_with_input(&["-i", "main.tin"], lines).prints("ready\n4\n6\n");
    }

    #[test]
    fn interactive_goes_on_after_errors() {
        let folder = Folder::with(&[("main.tin", "int gLives = 3; Missing();")]);
        let outcome = folder.tin_with_input(&["-i", "main.tin"], "nothing\ngLives\n");
        outcome.fails_with("`Missing`").fails_with("`nothing`");
        assert_eq!(outcome.out, "3\n");
    }

    #[test]
    fn paths_start_at_the_file_that_names_them() {
        let folder = Folder::with(&[
            ("game/main.tin", "Include('parts/a.tin');"),
            ("game/parts/a.tin", r"Exec('..\b.tin');"),
            ("game/b.tin", "Print('b');"),
        ]);
        folder.tin(&["game/main.tin"]).prints("b\n");
    }

    #[test]
    fn marks_and_a_first_line_for_the_shell_are_skipped() {
        let folder = Folder::new();
        let text = "\u{feff}#!/usr/bin/env tin\r\nPrint('é');\r\n";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), &little, &big] {
            folder.write("main.tin", bytes);
            folder.tin(&["main.tin"]).prints("é\n");
            folder.tin_with_input(&[], bytes).prints("é\n");
        }
    }

    #[test]
    fn a_file_that_cannot_be_read_is_named() {
        let folder = Folder::with(&[("levels/one.tin", "")]);
        for command in [&[][..], &["run"], &["run", "--watch"], &["check"], &["disasm"]] {
            for path in ["missing.tin", "levels"] {
                folder.tin(&[command, &[path]].concat()).fails_with(&format!("cannot read {path}"));
            }
        }
    }

    #[test]
    fn undecodable_text_runs_nothing() {
        let (folder, latin1) = (Folder::new(), b"Print(1);\nPrint('caf\xe9');");
        folder.write("main.tin", latin1);
        for command in ["run", "check", "disasm"] {
            let outcome = folder.tin(&[command, "main.tin"]);
            assert_eq!(outcome.fails_with("main.tin").fails_with("not UTF-8").out, "");
        }
        assert_eq!(folder.tin_with_input(&[], latin1).fails_with("not UTF-8").out, "");
    }
}

mod statuses {
    use super::*;

    #[test]
    fn a_compile_error_runs_nothing() {
        assert_eq!(run("Print(1); int n = ;", &[]).fails_with("main.tin:1:19").out, "");
    }

    #[test]
    fn output_and_diagnostics_go_to_their_own_streams_without_colour() {
        let outcome = run("Print('before'); Assert(false, 'broken'); Print('after');", &[]);
        assert_eq!(outcome.fails_with("broken").out, "before\n");
        assert!(!outcome.err.contains('\x1b'));
    }

    #[test]
    fn output_and_diagnostics_keep_their_order_in_one_file() {
        let folder = Folder::new();
        let log = std::fs::File::create(folder.path("log")).unwrap();
        let mut command = folder.command(&["-e", "Print('<1>'); Warn('<2>'); Print('<3>');"]);
        Process::of(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap()).finish();
        let log = folder.read("log");
        assert!(["<1>", "<2>", "<3>"].map(|mark| log.find(mark).unwrap()).is_sorted(), "{log}");
    }

    #[test]
    fn an_error_that_the_script_outlives_still_counts() {
        for cause in ["ensure(false, 'x');", "Exec('missing.tin');", "schedule(0, 1, 'Missing');"] {
            let outcome = run(&format!("{cause} schedule(0, 50, 'Print', 'on');"), &[]);
            assert_eq!(outcome.fails_with("error").out, "on\n");
        }
    }

    #[test]
    fn warnings_and_caught_errors_do_not_count() {
        let outcome = run("void F() {} void F() { Missing(); } Try(F); Warn('careful');", &[]);
        assert_contains(&outcome.err, "careful");
        assert_eq!(outcome.status, 0, "{}", outcome.err);
    }

    #[test]
    fn a_wrong_call_gives_2() {
        let folder = Folder::with(&[("main.tin", "Print(1);")]);
        for call in [
            "--no-such-option",
            "run",
            "check",
            "disasm",
            "-e",
            "-e 1 main.tin",
            "main.tin main.tin",
            "--seed 1 run main.tin",
            "run main.tin --seed many",
            "run main.tin --frames -1",
            "run main.tin --timeout 0",
            "run main.tin --timeout nan",
            "run main.tin --max-memory 0",
            "run main.tin --watch --frames 1",
        ] {
            let outcome = folder.tin(&call.split(' ').collect::<Vec<_>>());
            assert_eq!((outcome.status, &*outcome.out), (2, ""), "tin {call}");
            assert_contains(&outcome.err, "error");
        }
    }

    #[test]
    fn help_and_version_succeed() {
        let folder = Folder::new();
        let help = folder.tin(&["--help"]);
        assert_eq!(help.status, 0);
        ["run", "check", "disasm", "--watch"].iter().for_each(|it| assert_contains(&help.out, it));
        let version = folder.tin(&["--version"]);
        assert!(version.status == 0 && version.out.starts_with("tin "), "{version:?}");
    }

    #[test]
    fn quit_ends_the_process_from_anywhere() {
        for call in [
            "Leave();",
            "Try(Leave);",
            "Start(Leave);",
            "Exec('other.tin');",
            "create Door();",
            "Ripple('R').Connect(Leave); Ripple('R').Fire();",
            "schedule(0, 1, Leave); schedule(0, 2, 'Print', 'too late'); Tick(5);",
        ] {
            let script = format!(
                "void Leave() {{ Print('bye'); Quit(7); }}
                void Door::OnCreate() {{ Leave(); }}
                repeat(0, 1000, 'Print', 'too late');
                {call} Print('too late');"
            );
            let folder = Folder::with(&[("main.tin", &script), ("other.tin", "Leave();")]);
            let Outcome { status, out, err } = folder.tin(&["main.tin"]);
            assert_eq!((status, &*out, &*err), (7, "bye\n", ""), "{call}");
        }
    }

    #[test]
    fn quit_has_the_last_word_on_the_status() {
        assert_eq!(run("ensure(false, 'x'); Quit();", &[]).status, 0);
        assert_eq!(run("repeat(0, 1, 'Quit', 3);", &[]).status, 3);
    }

    #[test]
    fn a_closed_pipe_ends_the_run_quietly() {
        let folder = Folder::new();
        for code in ["while (true) Print('y');", "repeat(0, 1, 'Print', 'y');"] {
            let mut child = folder.command(&["-e", code]).spawn().unwrap();
            let first = BufReader::new(child.stdout.take().unwrap()).lines().next();
            assert_eq!(first.unwrap().unwrap(), "y");
            Process::of(child).finish().prints("");
        }
    }
}

mod input {
    use super::*;

    #[test]
    fn args_are_what_follows_two_dashes() {
        let script = "Print(Args():count()); foreach (string arg : Args()) Print('<', arg, '>');";
        run(script, &[]).prints("0\n");
        run(script, &["--", "two é", "", "--seed"]).prints("3\n<two é>\n<>\n<--seed>\n");
    }

    #[test]
    fn read_line_drops_line_ends_and_is_empty_at_the_end() {
        let code = "for (int i = 0; i < 5; i++) Print('<', ReadLine(), '>');";
        let outcome = Folder::new().tin_with_input(&["-e", code], " é \r\n\nlast");
        outcome.prints("< é >\n<>\n<last>\n<>\n<>\n");
    }

    #[test]
    fn a_question_is_shown_before_its_answer_is_read() {
        let folder = Folder::new();
        let mut tin = folder.start(&["-e", "Print('Name?'); Print('Hi ', ReadLine());"]);
        tin.out.read_until("Name?\n");
        tin.send("Ada\n");
        tin.finish().prints("Hi Ada\n");
    }

    #[test]
    fn read_line_refuses_undecodable_input() {
        Folder::new().tin_with_input(&["-e", "ReadLine()"], b"\xff\n").fails_with("not UTF-8");
    }
}

mod run_loop {
    use super::*;

    #[test]
    fn it_lasts_until_the_last_request() {
        let script = "schedule(0, 90, 'Print', 2); schedule(0, 30, 'Print', 1); Print(0);";
        run(script, &[]).prints("0\n1\n2\n");
    }

    #[test]
    fn it_lasts_until_the_last_task() {
        let script = "void Count() { for (int i = 0; i < 3; i++) { Wait(20); Print(i); } }";
        run(&format!("{script} Start(Count);"), &[]).prints("0\n1\n2\n");
    }

    #[test]
    fn it_ends_when_a_repeat_is_cancelled_or_its_object_destroyed() {
        let script = "
            int gCount;
            void Step() { if (++gCount == 3) { ScheduleCancel(gRequest); Print('done'); } }
            int gRequest = repeat(0, 1, Step);
            void Fuse::Burn() { destroy self; }
            repeat(create Fuse(), 1, 'Burn');";
        run(script, &[]).prints("done\n");
    }

    #[test]
    fn objects_and_connections_do_not_keep_it_going() {
        run("create CScriptObject(); void F() {} Ripple('R').Connect(F);", &[]).prints("");
    }

    #[test]
    fn a_script_that_ticks_for_itself_ends_with_its_file() {
        run("repeat(0, 10, 'Print', 'tick'); Tick(10); Tick(10);", &[]).prints("tick\ntick\n");
    }

    #[test]
    fn a_failed_top_level_ends_the_run() {
        for options in [&[][..], &["--frames", "5"]] {
            let outcome = run("repeat(0, 1, 'Print', 'tick'); Missing();", options);
            assert_eq!(outcome.fails_with("`Missing`").out, "");
        }
    }

    #[test]
    fn frames_gives_that_many_ticks_of_a_sixtieth_of_a_second() {
        let script = "void Show() { Print(GetSimTime()); } repeat(0, 1, Show);";
        run(script, &["--frames", "0"]).prints("");
        run(script, &["--frames", "4"]).prints("16\n33\n50\n66\n");
    }

    #[test]
    fn frames_does_not_wait_for_real_time() {
        run("schedule(0, 600000, 'Print', 'ten minutes');", &["--frames", "36001"])
            .prints("ten minutes\n");
    }

    #[test]
    fn an_error_in_every_tick_is_reported_once_for_each_place() {
        let script = "
            int gZero;
            void Divide() { Print('tick'); Print(1 / gZero); }
            void Index() { int[] none; none[0] = 1; }
            repeat(0, 1, Divide);
            repeat(0, 1, Index);";
        let outcome = run(script, &["--frames", "10"]);
        assert_eq!(
            outcome.fails_with("main.tin:3").fails_with("main.tin:4").out,
            "tick\n".repeat(10)
        );
        assert_eq!(outcome.err.matches("error:").count(), 2, "{}", outcome.err);
    }

    #[test]
    fn a_repeat_of_an_unknown_function_is_reported_once() {
        let outcome = run("repeat(0, 1, 'Missing');", &["--frames", "10"]);
        assert_eq!(outcome.fails_with("`Missing`").err.matches("error:").count(), 1);
    }
}

mod options {
    use super::*;

    #[test]
    fn a_seed_fixes_the_random_numbers() {
        let script = "for (int i = 0; i < 8; i++) Print(RandomInt(1000000));";
        let first = run(script, &["--seed", "-5"]).out;
        run(script, &["--seed", "-5"]).prints(&first);
        run(&format!("RandomSeed(-5); {script}"), &[]).prints(&first);
        assert_ne!(run(script, &["--seed", "6"]).out, first);
        assert_ne!(run(script, &[]).out, run(script, &[]).out);
    }

    #[test]
    fn a_timeout_stops_the_top_level_or_a_tick() {
        for start in ["Spin();", "Try(Spin);", "repeat(0, 1, Spin);"] {
            run(&format!("void Spin() {{ while (true) {{}} }} {start}"), &["--timeout", "0.2"])
                .fails_with("time limit");
        }
        run("Print(1);", &["--timeout", "600"]).prints("1\n");
    }

    #[test]
    fn max_memory_is_in_mebibytes() {
        let script = "string s = 'x'; for (int i = 0; i < 22; i++) s += s; Print(s:length());";
        run(script, &["--max-memory", "32"]).prints("4194304\n");
        run(script, &["--max-memory", "2"]).fails_with("memory limit of 2 MiB");
    }

    #[test]
    fn a_profile_names_the_functions_that_ran() {
        // It spins until the time limit, so there are samples however fast the machine is.
        let script =
            "void Spin() { while (true) {} }\nvoid Outer() { Spin(); }\nvoid Idle() {}\nOuter();";
        let outcome = run(script, &["--profile", "--timeout", "1"]);
        let (_, table) = outcome.err.split_once("self ms").expect(&outcome.err);
        assert_contains(table.lines().nth(1).unwrap(), "Spin (main.tin:1)");
        assert_contains(table, "Outer (main.tin:2)");
        assert!(!table.contains("Idle"), "{table}");
    }

    #[test]
    fn a_profile_leaves_the_output_and_the_status_alone() {
        let outcome = run("Print(1); Quit(4);", &["--profile"]);
        assert_eq!((outcome.status, &*outcome.out), (4, "1\n"));
        assert_contains(&outcome.err, "self ms");
    }
}

#[cfg(unix)]
mod ctrl_c {
    use super::*;

    /// Interrupts the script once it has printed `ready`. Its input stays open.
    fn interrupted(script: &str) -> Outcome {
        let folder = Folder::with(&[("main.tin", script)]);
        let mut tin = folder.start(&["main.tin"]);
        tin.out.read_until("ready\n");
        tin.interrupt();
        tin.wait()
    }

    #[test]
    fn it_stops_the_script_and_shows_the_call_stack() {
        let outcome = interrupted(
            "void Spin() { Print('ready'); while (true) {} }
            void Outer() { Try(Spin); Print('caught'); }
            Outer();",
        );
        outcome.fails_with("interrupted").fails_with("Spin at main.tin:1");
        assert_eq!(outcome.fails_with("Outer at main.tin:2").out, "");
    }

    #[test]
    fn it_stops_a_tick_and_the_run_with_it() {
        interrupted("void Spin() { Print('ready'); while (true) {} } repeat(0, 1, Spin);")
            .fails_with("interrupted");
    }

    #[test]
    fn it_stops_a_run_that_is_between_ticks() {
        interrupted("schedule(0, 3600000, 'Print'); Print('ready');").fails_with("interrupted");
    }

    #[test]
    fn it_stops_a_wait_for_input() {
        interrupted("Print('ready'); ReadLine();").fails_with("interrupted");
    }
}

mod check {
    use super::*;

    /// The warnings of a check of the first file, which must find no error.
    #[track_caller]
    fn warnings(files: &[(&str, &str)]) -> Vec<String> {
        let outcome = Folder::with(files).tin(&["check", files[0].0]);
        assert_eq!((outcome.status, &*outcome.out), (0, ""), "{}", outcome.err);
        let messages = outcome.err.lines().filter_map(|line| line.strip_prefix("warning: "));
        messages.map(str::to_owned).collect()
    }

    #[test]
    fn it_runs_nothing() {
        let script = "
            struct Loud { int n = Shout(); }
            int Shout() { Print('ran'); Quit(3); }
            Loud gLoud;
            Shout();";
        Folder::with(&[("main.tin", script)]).tin(&["check", "main.tin"]).prints("");
    }

    #[test]
    fn it_warns_of_each_kind_of_unknown_name() {
        let script = "
            class Turret { int range; }
            void Turret::Shoot() {}
            void Spawn() {}
            object o = create Turet();
            Spwan();
            o.Shot();
            o.rnage = 1;";
        assert_eq!(
            warnings(&[("main.tin", script)]),
            [
                "unknown class `Turet`; did you mean `Turret`?",
                "unknown function `Spwan`; did you mean `Spawn`?",
                "unknown method `Shot`; did you mean `Shoot`?",
                "unknown member `rnage`; did you mean `range`?",
            ]
        );
    }

    #[test]
    fn it_knows_what_a_correct_script_uses() {
        let script = "
            struct Stats { int armor; }
            class Turret { callback OnHit; ripple Fired(); }
            void Turret::OnCreate() { int self.ammo = 3; }
            void Apply(function action) { action(); }
            object o = create Turret();
            o.OnHit(o.ammo, Stats(1).armor, vector3f(1, 2, 3).x, Args().count());
            o.Fired.Connect(Apply);
            o.Destroying.Once(Quit);
            create CObjectSet().AddObject(o);
            if (IsFunction('FromTheHost')) FromTheHost();";
        assert_eq!(warnings(&[("main.tin", script)]), [""; 0]);
    }

    #[test]
    fn it_follows_literal_paths_even_round_a_cycle() {
        let found = warnings(&[
            ("main.tin", "Include('lib/a.tin'); Exec('optional.tin', true); FromA(); FromB();"),
            ("lib/a.tin", "void FromA() { Exec('b.tin'); }"),
            ("lib/b.tin", "include('../main.tin'); void FromB() { Nowhere(); }"),
        ]);
        assert_eq!(found, ["unknown function `Nowhere`"]);
    }

    #[test]
    fn it_reports_the_errors_of_the_files_that_it_follows() {
        let folder = Folder::with(&[
            ("main.tin", "Include('broken.tin');\nExec('missing.tin');"),
            ("broken.tin", "int n = ;"),
        ]);
        let outcome = folder.tin(&["check", "main.tin"]);
        outcome.fails_with("broken.tin:1:9").fails_with("cannot read missing.tin");
        outcome.fails_with("main.tin:2:1");
    }

    #[test]
    fn it_takes_several_files_and_reports_each_mistake_once() {
        let folder = Folder::with(&[
            ("a.tin", "Include('shared.tin'); FromB();"),
            ("b.tin", "Include('shared.tin'); void FromB() {} int n = nothing;"),
            ("shared.tin", "Nowhere();"),
        ]);
        let outcome = folder.tin(&["check", "shared.tin", "a.tin", "b.tin"]);
        outcome.fails_with("`nothing`").fails_with("`Nowhere`");
        assert_eq!(outcome.err.matches("┌─").count(), 2, "{}", outcome.err);
    }

    #[test]
    fn it_reads_the_declarations_of_a_host() {
        let script = ("main.tin", "PlaySound('pew'); create Turret().Aim(create Turret().range);");
        assert_eq!(warnings(&[script]).len(), 5);
        let declarations = "
            void PlaySound(string name) {}
            class Turret { float range; }
            void Turret::Aim(float distance) {}
            float gGravity;";
        let host = ("host.d.tin", declarations);
        assert_eq!(warnings(&[script, host]), [""; 0]);
        assert_eq!(
            warnings(&[("levels/one.tin", "PlaySound('pew', gGravity);"), host]),
            ["too many arguments for `void PlaySound(string name)`"]
        );
    }
}
