//! Snapshots of what `tin` says about mistakes.

#![cfg(feature = "cli")]

mod common;

use common::Folder;

/// Each case gives a command, and the lines of the `main.tin` that it is used on.
macro_rules! diagnostics {
    ($($name:ident: $command:ident $lines:expr,)*) => {$(
        #[test]
        fn $name() {
            let script = $lines.join("\n") + "\n";
            let folder = Folder::with(&[("main.tin", &script), ("library.tin", LIBRARY)]);
            let outcome = folder.tin(&[stringify!($command), "main.tin"]);
            insta::with_settings!({ omit_expression => true }, {
                insta::assert_snapshot!(format!("{}status {}", outcome.err, outcome.status));
            });
        }
    )*};
}

const LIBRARY: &str = "int Share(int total, int parts) {\n    return total / parts;\n}\n";

// Found by the compiler.
diagnostics! {
    missing_semicolon: run ["int lives = 3", "Print(lives);"],
    unclosed_brace: run ["void Jump() {", "    if (true) {", "        Print('up');", "}"],
    mismatched_bracket: run ["Print((1 + 2];"],
    unclosed_string: run ["Print(\"hello);", "Print(2);"],
    unclosed_comment: run ["Print(1);", "/* The rest", "Print(2);"],
    bad_literals: run [r#"string path = "C:\games";"#, "int big = 2147483648;", "float f = 1.f;"],
    array_in_the_style_of_c: run ["int scores[10];"],
    reserved_word_as_a_name: run ["int class = 1;"],
    unknown_name_with_a_near_one: run ["int health = 3;", "Print(helth);"],
    declared_again_with_another_type: run ["int speed = 1;", "float speed = 2;"],
    ambiguous_colons: run ["vector3f v;", "bool c;", "float x, y;", "x = c?v:x:y;"],
    several_syntax_errors: run [
        "void First() { int a = ; }",
        "void Fine() { Print(1); }",
        "void Second() { if true) return; }",
        "Print(1 2);",
    ],
    several_errors_of_meaning: run [
        "const int kMost = 3;",
        "kMost = 4;",
        "vector3f v = true;",
        "Print('score: ' + 10);",
        "break;",
        "Print(self);",
    ],
    wide_characters_and_tabs: run ["\tPrint('日本語', größe);"],
    warnings_do_not_stop_the_run: run ["void Twice() {}", "void Twice() { return 1; }"],
    check_warns_of_unknown_names: check [
        "Include('library.tin');",
        "Shares(1, 2);",
        "Share(1, 2, 3);",
        "create CObjectSet().AddObjet(null);",
    ],
}

// Found while running.
diagnostics! {
    call_stack_across_files: run [
        "Include('library.tin');",
        "void Chest::Open(int players) { Print(Share(100, players)); }",
        "create Chest().Open(0);",
    ],
    unknown_function: run ["void Explode() {}", "Explod();"],
    unknown_member: run ["class Ship { int shield; }", "Print(create Ship().sheild);"],
    destroyed_object: run ["object o = create CScriptObject();", "destroy o;", "o.GetObjectName();"],
    index_out_of_range: run ["int[3] slots;", "for (int i = 0; i <= 3; i++) slots[i] = i;"],
    missing_key: run ["hashtable prices;", "prices['sword'] = 10;", "Print(prices['shield']);"],
    text_that_is_no_number: run ["void Heal(int amount) {}", "string typed = 'lots';", "Heal(typed);"],
    too_many_arguments: run ["void Move(float x, float y = 0) {}", "Move(1, 2, 3);"],
    edit_mode: run ["class Door { readonly bool open; }", "create Door().open = true;"],
    cycle_of_links: run [
        "LinkNamespaces('A', 'B');",
        "LinkNamespaces('B', 'C');",
        "LinkNamespaces('C', 'A');",
    ],
    endless_recursion: run ["int Down(int n) { return Down(n - 1) + 1; }", "Down(0);"],
    several_errors_that_the_run_outlives: run [
        "void Patrol() { Wait(1); Assert(false, 'lost the path'); }",
        "void Impatient() { Wait(1); }",
        "ensure(1 > 2, 'the order is wrong');",
        "Start(Patrol);",
        "schedule(0, 50, Impatient);",
    ],
}
