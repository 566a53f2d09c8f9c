//! Snapshots of `tin disasm`, so that a change in the compiler's output shows in review.

#![cfg(feature = "cli")]

mod common;

use common::Folder;

macro_rules! listings {
    ($($name:ident: $lines:expr,)*) => {$(
        #[test]
        fn $name() {
            let script = $lines.join("\n");
            let outcome = Folder::with(&[("main.tin", &script)]).tin(&["disasm", "main.tin"]);
            assert_eq!((outcome.status, &*outcome.err), (0, ""));
            insta::with_settings!({ omit_expression => true }, {
                insta::assert_snapshot!(outcome.out);
            });
        }
    )*};
}

listings! {
    arithmetic: [
        "const int kSides = 2 * 3;",
        "float Area(float radius, int count = 1) {",
        "    return pi * radius * radius * count / kSides;",
        "}",
        "Print(Area(2));",
    ],
    recursion: [
        "int Fib(int n) {",
        "    if (n < 2) return n;",
        "    return Fib(n - 1) + Fib(n - 2);",
        "}",
    ],
    control_flow: [
        "int Score(int rounds) {",
        "    int score;",
        "    for (int i = 0; i < rounds && score < 100; i++) {",
        "        switch (i % 3) {",
        "            case 0: continue;",
        "            case 1: score += 5; break;",
        "            default: score = score > 50 ? 0 : score + 1;",
        "        }",
        "    }",
        "    return score;",
        "}",
    ],
    collections: [
        "hashtable Tally(string[] words) {",
        "    hashtable counts;",
        "    foreach (string word : words)",
        "        counts[word] = counts:get(word, 0) + 1;",
        "    return counts;",
        "}",
        "Tally({'a', 'b'});",
    ],
    objects: [
        "void Boss::OnCreate() : Enemy {",
        "    int self.health = 100;",
        "}",
        "void Boss::Hit(int damage) {",
        "    super::Hit(damage);",
        "    self.health -= damage;",
        "    if (self.health <= 0) destroy self;",
        "}",
        "create Boss('Ogre').Hit(5);",
    ],
    classes_and_structs: [
        "struct Stats { int armor = 1; }",
        "class Knight {",
        "    Stats stats;",
        "    lazy int luck = RandomInt(6);",
        "    computed int defence = self.stats:armor * 2;",
        "}",
        "void Knight::Train() { self.stats:armor++; }",
    ],
}
