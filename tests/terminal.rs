//! What a person at a terminal uses: the REPL in a pseudo-terminal, and `--watch`.

#![cfg(all(unix, feature = "cli"))]

mod common;

use std::fs::File;
use std::io::Write;

use common::{Folder, Process, Transcript, assert_contains};
use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

/// The editor turns bracketed paste on while it reads, so these mark where output starts and ends.
const EDITOR_STARTS: &str = "\x1b[?2004h";
const EDITOR_ENDS: &str = "\x1b[?2004l";
const UP: &str = "\x1b[A";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";

struct Terminal {
    tin: Process,
    keyboard: File,
    screen: Transcript,
    /// The process's end, for reading its modes.
    device: File,
}

impl Terminal {
    fn open(mut command: std::process::Command) -> Terminal {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let device = File::from(rustix::fs::open(name, flags, Mode::empty()).unwrap());
        let size = Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(&device, size).unwrap();
        let stream = || device.try_clone().unwrap();
        command.env("TERM", "xterm").stdin(stream()).stdout(stream()).stderr(stream());
        let keyboard = File::from(master);
        let screen = Transcript::of(keyboard.try_clone().unwrap());
        Terminal { tin: Process::of(command.spawn().unwrap()), keyboard, screen, device }
    }

    /// `tin` at its first prompt.
    fn repl(folder: &Folder, args: &[&str]) -> Terminal {
        let terminal = Terminal::open(folder.command(args));
        terminal.until_prompt("tin> ");
        terminal
    }

    fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for a prompt, and returns the text before it.
    #[track_caller]
    fn until_prompt(&self, prompt: &str) -> String {
        let output = self.screen.read_until(EDITOR_STARTS);
        let shown = without_escapes(&self.screen.read_until("> "));
        assert_eq!(shown + "> ", prompt);
        without_escapes(&output).trim().to_owned()
    }

    /// Types keys and Enter, and waits for the editor to hand the line over.
    #[track_caller]
    fn submit(&mut self, keys: &str) {
        self.press(&format!("{keys}\r"));
        self.screen.read_until(EDITOR_ENDS);
    }

    /// Types a line, and returns the answer.
    #[track_caller]
    fn enter(&mut self, keys: &str) -> String {
        self.submit(keys);
        self.until_prompt("tin> ")
    }

    /// Types a line that needs another.
    #[track_caller]
    fn begin(&mut self, keys: &str) {
        self.submit(keys);
        assert_eq!(self.until_prompt("...> "), "");
    }

    #[track_caller]
    fn cancel(&mut self) {
        self.press(CTRL_C);
        self.until_prompt("tin> ");
    }

    #[track_caller]
    fn assert_usual_modes(&self) {
        let modes = termios::tcgetattr(&self.device).unwrap().local_modes;
        assert!(modes.contains(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG));
    }

    /// Waits for the end, which must leave the terminal as it was found.
    #[track_caller]
    fn status(mut self) -> i32 {
        let status = self.tin.wait().status;
        self.assert_usual_modes();
        status
    }
}

fn without_escapes(output: &str) -> String {
    let mut pieces = output.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.filter_map(|it| Some(it.split_once(|c: char| c.is_ascii_alphabetic())?.1));
    [first].into_iter().chain(rest).collect::<String>().replace('\r', "")
}

mod repl {
    use super::*;

    #[test]
    fn values_are_printed_with_or_without_the_semicolon() {
        let folder = Folder::new();
        let mut repl = Terminal::repl(&folder, &[]);
        for (line, answer) in [
            ("6 * 7", "42"),
            ("6 * 7;", "42"),
            ("float[] half = {0.5}", ""),
            ("half // A comment.", "{0.5000}"),
            ("Print('é')", "é"),
            ("", ""),
        ] {
            assert_eq!(repl.enter(line), answer, "{line}");
        }
    }

    #[test]
    fn unfinished_input_continues() {
        let folder = Folder::new();
        let mut repl = Terminal::repl(&folder, &[]);
        ["int Twice(int n)", "{", "return n *", "2; /* }", "*/"]
            .iter()
            .for_each(|it| repl.begin(it));
        assert_eq!(repl.enter("}"), "");
        repl.begin("Twice(");
        assert_eq!(repl.enter("4)"), "8");
        repl.begin("'two");
        assert_eq!(repl.enter("lines'"), "two\nlines");
    }

    #[test]
    fn a_paste_of_several_lines_is_one_input() {
        let folder = Folder::new();
        let mut repl = Terminal::repl(&folder, &[]);
        assert_eq!(repl.enter("\x1b[200~int F() {\r\treturn 3;\r}\rF() + 1;\x1b[201~"), "4");
    }

    #[test]
    fn an_expression_after_a_definition_is_finished_input() {
        let folder = Folder::new();
        let mut repl = Terminal::repl(&folder, &[]);
        assert_eq!(repl.enter("int F() { return 3; } F() + 1"), "4");
        assert_eq!(repl.enter("class A { int n = 5; } create A().n"), "5");
    }

    #[test]
    fn a_redefinition_reaches_the_file_and_its_objects() {
        let script = "int Orc::Hit() { return 1; } object orc = create Orc(); int Fight() { return orc.Hit(); }";
        let folder = Folder::with(&[("game.tin", script)]);
        let mut repl = Terminal::repl(&folder, &["-i", "game.tin"]);
        assert_eq!(repl.enter("Fight()"), "1");
        assert_eq!(repl.enter("int Orc::Hit() { return 2; }"), "");
        assert_eq!(repl.enter("Fight()"), "2");
        assert_contains(&repl.enter("int Orc::Hit() { return nothing; }"), "unknown name");
        assert_eq!(repl.enter("Fight()"), "2");
    }

    #[test]
    fn history_lasts_from_one_run_to_the_next() {
        let folder = Folder::new();
        let mut repl = Terminal::repl(&folder, &[]);
        repl.begin("40 +");
        repl.enter("2");
        repl.enter("'last'");
        assert_eq!(repl.enter(UP), "last");
        repl.press(CTRL_D);
        assert_eq!(repl.status(), 0);
        assert_contains(&folder.read("history"), "'last'");
        assert_eq!(Terminal::repl(&folder, &[]).enter(&UP.repeat(2)), "42");
    }

    #[test]
    fn tab_completes_names_and_the_members_of_live_objects() {
        let folder = Folder::new();
        let mut repl = Terminal::repl(&folder, &[]);
        repl.enter("object gPlayer = create CScriptObject('Ada'); int gPlayer.stamina = 7;");
        repl.enter("object gPlayer.friend = gPlayer; string gPlayer.status = 'fine';");
        assert_eq!(repl.enter("gPl\t.stam\t"), "7");
        assert_eq!(repl.enter("gPlayer.fr\t.GetObjectN\t()"), "Ada");
        assert_eq!(repl.enter("StringL\t(gPlayer.status:upp\t())"), "4");
        repl.press("gPlayer.sta\t\t");
        repl.screen.read_until("stamina");
        repl.screen.read_until("status");
    }

    #[test]
    fn completion_runs_no_script() {
        let folder = Folder::new();
        let mut repl = Terminal::repl(&folder, &[]);
        repl.enter("int runs; class A { computed object next = ++runs; } object a = create A();");
        repl.press("a.next.Get\t");
        repl.cancel();
        assert_eq!(repl.enter("runs"), "0");
    }

    #[test]
    fn a_signature_is_hinted_and_stays_out_of_the_line() {
        let folder = Folder::new();
        let mut repl = Terminal::repl(&folder, &[]);
        repl.enter("int Orc::Hit(int damage, bool hard = false) { return damage; }");
        repl.enter("object orc = create Orc();");
        repl.press("orc.Hit(");
        repl.screen.read_until("int Orc::Hit(int damage, bool hard = false)");
        assert_eq!(repl.enter("\x1b[C5)"), "5");
    }

    #[test]
    fn input_and_diagnostics_are_coloured() {
        let folder = Folder::new();
        let mut repl = Terminal::repl(&folder, &[]);
        repl.press("if (1) string('text', nothing)");
        for coloured in ["35mif", "33m1", "36mstring", "32m'text'"] {
            repl.screen.read_until(&format!("\x1b[{coloured}\x1b[0m"));
        }
        repl.submit("");
        assert!(repl.screen.read_until("error").ends_with('m'));
    }

    #[test]
    fn no_color_turns_colour_off() {
        let folder = Folder::new();
        let mut command = folder.command(&[]);
        command.env("NO_COLOR", "1");
        let mut repl = Terminal::open(command);
        repl.until_prompt("tin> ");
        repl.press("if (1) abs(nothing)\r");
        let shown = repl.screen.read_until("unknown name");
        assert!(!shown.contains("\x1b[0m"), "{shown:?}");
    }

    #[test]
    fn help_shows_signatures_and_docs() {
        let script = "/// Restores health.\nvoid Heal(int amount = 5) {}";
        let folder = Folder::with(&[("game.tin", script)]);
        let mut repl = Terminal::repl(&folder, &["-i", "game.tin"]);
        assert_contains(&repl.enter(":help"), ":help NAME");
        assert_eq!(repl.enter(":help Heal"), "void Heal(int amount = 5)\n    Restores health.");
        assert_contains(&repl.enter(":help Clone"), "CScriptObject::Clone()\n    Copies");
        assert_contains(&repl.enter(":help Heall"), "did you mean `Heal`?");
        assert_contains(&repl.enter(":nonsense"), "unknown command");
    }

    #[test]
    fn the_clock_ticks_while_a_line_is_half_typed() {
        let folder = Folder::new();
        let mut repl = Terminal::repl(&folder, &[]);
        repl.enter(
            "void Poll() { while (!FileExists('bell')) Wait(1); Print('ding'); } Start(Poll);",
        );
        repl.press("GetSimTime() > ");
        repl.screen.read_until("GetSimTime() > ");
        folder.write("bell", "");
        repl.screen.read_until("ding");
        repl.screen.read_until("tin> GetSimTime() > ");
        assert_eq!(repl.enter("0"), "true");
    }

    #[test]
    fn ctrl_c_stops_the_running_line_and_not_the_repl() {
        let folder = Folder::new();
        let mut repl = Terminal::repl(&folder, &[]);
        repl.enter("int turns; void Spin() { turns++; Print('spinning'); while (true) {} }");
        for _ in 0..2 {
            repl.submit("Spin()");
            repl.screen.read_until("spinning");
            // In these modes the key is a signal. The test sends that itself, since this is not
            // the process's controlling terminal.
            repl.assert_usual_modes();
            repl.tin.interrupt();
            assert_contains(&repl.until_prompt("tin> "), "interrupted");
        }
        assert_eq!(repl.enter("turns"), "2");
    }

    #[test]
    fn ctrl_c_drops_what_has_been_typed() {
        let folder = Folder::new();
        let mut repl = Terminal::repl(&folder, &[]);
        repl.begin("Print('never',");
        repl.press("'ever'");
        repl.cancel();
        assert_eq!(repl.enter("1"), "1");
    }

    #[test]
    fn each_way_out_restores_the_terminal() {
        let folder = Folder::new();
        for (keys, status) in [(CTRL_D, 0), (":quit\r", 0), ("Quit(3)\r", 3)] {
            let mut repl = Terminal::repl(&folder, &[]);
            assert_contains(&repl.enter("1 +* 2"), "error");
            repl.press(keys);
            assert_eq!(repl.status(), status, "{keys:?}");
        }
    }
}

mod watch {
    use super::*;

    /// It prints its version whenever that changes, with a count that must survive.
    fn game(version: u32) -> [String; 2] {
        [
            format!("int Version() {{ return {version}; }}\n"),
            "int gShown, gCount = 0;
            void Report() {
                if (gShown != Version()) Print('version ', gShown = Version(), ', number ', ++gCount);
            }
            repeat(0, 1, 'Report');"
                .to_owned(),
        ]
    }

    fn start(folder: &Folder) -> Process {
        folder.write("game.tin", game(1).concat());
        let tin = folder.start(&["run", "--watch", "game.tin"]);
        tin.out.read_until("version 1, number 1\n");
        tin
    }

    #[track_caller]
    fn assert_next_line(tin: &Process, line: &str) {
        assert_eq!(tin.out.read_until("\n"), line, "{}", tin.err.text());
    }

    #[test]
    fn a_save_in_place() {
        let folder = Folder::new();
        let tin = start(&folder);
        for version in 2..5 {
            folder.write("game.tin", game(version).concat());
            assert_next_line(&tin, &format!("version {version}, number {version}"));
            assert_eq!(tin.err.read_until("reloaded game.tin\n"), "");
        }
    }

    #[test]
    fn a_save_by_renaming() {
        let folder = Folder::new();
        let tin = start(&folder);
        let rename = |from, to| std::fs::rename(folder.path(from), folder.path(to)).unwrap();
        for version in 2..6 {
            folder.write("game.tin.new", game(version).concat());
            if version % 2 == 0 {
                rename("game.tin", "game.tin~");
            }
            rename("game.tin.new", "game.tin");
            assert_next_line(&tin, &format!("version {version}, number {version}"));
        }
    }

    #[test]
    fn a_save_in_two_writes() {
        let folder = Folder::new();
        let tin = start(&folder);
        for (version, is_slow) in [(2, false), (3, true)] {
            let [first, second] = game(version);
            let mut file = File::create(folder.path("game.tin")).unwrap();
            file.write_all(first.as_bytes()).unwrap();
            if is_slow {
                // The first part is in force alone, so the repeat has lost its function.
                tin.err.read_until("unknown function `Report`");
            }
            file.write_all(second.as_bytes()).unwrap();
            assert_next_line(&tin, &format!("version {version}, number {version}"));
        }
    }

    #[test]
    fn a_broken_save_and_then_a_good_one() {
        let folder = Folder::new();
        let tin = start(&folder);
        folder.write("game.tin", game(2).concat() + "int n = ;");
        tin.err.read_until("expected an expression");
        folder.write("game.tin", game(3).concat());
        assert_next_line(&tin, "version 3, number 2");
    }

    #[test]
    fn a_file_that_is_broken_at_the_start_runs_once_it_is_mended() {
        let folder = Folder::with(&[("game.tin", "int n = ;")]);
        let tin = folder.start(&["run", "--watch", "game.tin"]);
        tin.err.read_until("expected an expression");
        folder.write("game.tin", game(1).concat());
        assert_next_line(&tin, "version 1, number 1");
    }

    #[test]
    fn an_included_file_in_another_folder() {
        let [version, rest] = game(1);
        let main = format!("Include('parts/version.tin'); {rest}");
        let folder = Folder::with(&[("game.tin", &main), ("parts/version.tin", &version)]);
        let tin = folder.start(&["run", "--watch", "game.tin"]);
        assert_next_line(&tin, "version 1, number 1");
        folder.write("parts/version.tin", &game(2)[0]);
        assert_next_line(&tin, "version 2, number 2");
    }

    #[test]
    fn a_folder_that_is_missing_at_first_and_is_later_removed_and_made_again() {
        let main = format!("Include('parts/version.tin'); {}", game(1)[1]);
        let folder = Folder::with(&[("game.tin", &main)]);
        let tin = folder.start(&["run", "--watch", "game.tin"]);
        tin.err.read_until("cannot read");
        for version in 1..4 {
            folder.write("parts/version.tin", &game(version)[0]);
            assert_next_line(&tin, &format!("version {version}, number {version}"));
            std::fs::remove_dir_all(folder.path("parts")).unwrap();
        }
    }

    #[test]
    fn it_goes_on_with_nothing_to_do_until_ctrl_c() {
        let folder = Folder::with(&[("game.tin", "Print('done');")]);
        let mut tin = folder.start(&["run", "--watch", "game.tin"]);
        assert_next_line(&tin, "done");
        folder.write("game.tin", "Print('done'); int gNew = StringLen(Try(Print, 'more'));");
        assert_next_line(&tin, "more");
        tin.interrupt();
        tin.wait().fails_with("interrupted");
    }

    #[test]
    fn it_works_at_the_prompt() {
        let folder = Folder::with(&[("game.tin", &game(1)[0])]);
        let mut repl = Terminal::repl(&folder, &["--watch", "-i", "game.tin"]);
        folder.write("game.tin", &game(2)[0]);
        repl.screen.read_until("reloaded game.tin");
        assert_eq!(repl.enter("Version()"), "2");
    }
}
