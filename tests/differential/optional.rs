//! The kinds that only some programs have. See [`crate::grammar`].

use crate::grammar::{Kind, PLAIN};

/// A program has a few of these, so that each is met often where it is met at all. A kind comes
/// after those that it needs.
pub const OPTIONAL: &[&Kind] = &[
    &STRING, &VECTOR, &INTS, &FLOATS, &STRINGS, &TABLE, &STATS, &KITS, &POINT, &BADGE, &POINTS,
    &FUNCTION, &OBJECT, &SET, &BELL,
];

const STRING: Kind = Kind {
    name: "string",
    spelling: "string",
    literals: &[
        "\"\"",
        "\"a\"",
        "\"b\"",
        "\"0\"",
        "\"12\"",
        "\"-1.5\"",
        "\"false\"",
        "\"h\u{e9}\u{1f600}\"",
        "\"longer than any short string can be\"",
    ],
    expressions: &[
        "($string + \"x\")",
        "(\"<\" + $string)",
        "($string + string($index))",
        "($string + $string):substring(0, 30)",
        "StringCat($string, $index)",
        "StringCat($number, \" \", $bool)",
        "Format(\"{}:{:.1}\", $int, $float)",
        "string($number)",
        "string($vector)",
        "string($object.odd)",
        "type($number)",
        "$string:upper()",
        "$string:replace(\"a\", \"b\")",
        "($bool ? $string : $string)",
        "(@string = $string)",
        "$table[\"text\"]",
    ],
    risky_expressions: &["$string:substring($int, $int)", "($object.odd + \"x\")"],
    places: &["$object.my_string", "@strings[$index]", "@kits[$index].name"],
    statements: &[
        "@string = $string;",
        "@string = $string;",
        "@string = $number;",
        "@string += \"+\";",
        "@string += $string:substring(0, 2);",
        "Print($string, @string = $string, $string);",
        "gSum = gSum * 31 + $string:length();",
    ],
    risky_statements: &["@int = $string;"],
    ..PLAIN
};

const VECTOR: Kind = Kind {
    name: "vector",
    spelling: "vector3f",
    literals: &["vector3f(0, 0, 0)", "vector3f(1, 2, 3)", "vector3f(-0.0, 0.1, -7.5)"],
    expressions: &[
        "vector3f($number, $float, $int)",
        "($vector + $vector)",
        "($vector - $vector)",
        "($vector + $vector * $float)",
        "($vector * $number)",
        "($float * $vector)",
        "($vector / $scale)",
        "($vector / $divisor)",
        "($vector + \"1 0 2\")",
        "(-$vector)",
        "$vector:cross($vector)",
        "$vector:normalized()",
        "($bool ? $vector : $vector)",
        "(@vector += $vector)",
    ],
    risky_expressions: &["($vector / $number)"],
    places: &["$object.my_vector", "@stats.reach"],
    statements: &[
        "@vector = $vector;",
        "@vector += $vector;",
        "@vector -= $vector * $float;",
        "@vector *= $number;",
        "@vector:#axis #assign $number;",
        "@vector:set($float, $int, 1);",
    ],
    shown: "Bits(_.x), \" \", Bits(_.y), \" \", Bits(_.z)",
    ..PLAIN
};

const INTS: Kind = Kind {
    name: "ints",
    spelling: "int[]",
    prelude: "void Fit(int[] a) { a:resize(clamp(a:count(), 4, 7)); }
void Add(int[] a, int x) { if (a:count() < 8) a:push(x); else a:remove(0); }",
    initialiser: "{$int, $int, $int, $int}",
    places: &["$object.my_ints", "@kits[$index].slots"],
    statements: &[
        "@ints[$index] #assign $number;",
        "@ints[$index] #assign $int;",
        "@ints = $ints;",
        "@ints = {$int, $int, $int, $int, $int};",
        "Add($ints, $int);",
        "Fit($ints);",
        "@ints:reverse();",
        "@ints:sort();",
        "foreach (int each : $ints) gSum = gSum * 3 + each;",
    ],
    risky_statements: &["@ints:pop();", "@ints:resize($int & 7);", "if ($bool) @ints:clear();"],
    walk: Some(("int", "int")),
    ..PLAIN
};

const FLOATS: Kind = Kind {
    name: "floats",
    spelling: "float[]",
    initialiser: "{$float, $float, $int, $float}",
    places: &["$object.my_floats"],
    statements: &[
        "@floats[$index] #assign $number;",
        "@floats = $floats;",
        "@floats:resize(4 + $index);",
        "{ gFloats:push($number); gFloats:remove(0); }",
    ],
    risky_statements: &["@floats:pop();"],
    walk: Some(("int", "float")),
    ..PLAIN
};

const STRINGS: Kind = Kind {
    name: "strings",
    spelling: "string[]",
    needs: &["string"],
    initialiser: "{$string, $string, $string, $string}",
    places: &["$object.my_strings"],
    statements: &[
        "@strings[$index] = $string;",
        "@strings = $strings;",
        "@strings = \"a b c d e\":split(\" \");",
        "@strings:sort();",
        "{ gStrings:push($string); gStrings:remove(0); }",
    ],
    risky_statements: &["@strings:pop();"],
    walk: Some(("int", "string")),
    ..PLAIN
};

const TABLE: Kind = Kind {
    name: "table",
    spelling: "hashtable",
    needs: &["string"],
    prelude: r#"hashtable NewTable(int n) {
    hashtable t; t["a"] = n; float t["b"] = 2; int t[0] = 3; t[1] = 0.5; t[0, 1] = true;
    hashtable inner = t; t["inner"] = inner; t["text"] = "t"; return t;
}"#,
    initialiser: "NewTable($int)",
    places: &["$object.my_table"],
    statements: &[
        "@table[$key] #assign $number;",
        "@table[$key] #assign $int;",
        "@table[$index] = $number;",
        "@table[$index, $index] = $int;",
        "@table[\"text\"] = $string;",
        "int gTable[6 + ($int & 1)] = $number;",
        "@table:remove(2 + ($int & 7));",
        "@table = $table;",
        "{ hashtable few; few[$key] = $int; few[$index] = $number; foreach (string key, int each : few) gSum += each + key:length(); }",
    ],
    risky_statements: &["@table:remove($key);", "@table[$key] = $string;"],
    walk: Some(("string", "string")),
    ..PLAIN
};

const STATS: Kind = Kind {
    name: "stats",
    spelling: "Stats",
    prelude: "struct Stats { int armor = 1; float weight; vector3f reach;
    computed int total = self.armor + int(self.weight); }
int Stats::Grow(int by) { self.armor += by; return self.armor; }",
    literals: &["Stats(2, 0.5)", "Stats()"],
    expressions: &["Stats($int, $number)", "Stats($number)", "($bool ? $stats : $stats)"],
    places: &["$object.my_stats", "@kits[$index].stats"],
    statements: &["@stats = $stats;", "@stats.armor #assign $number;", "@stats.Grow($int);"],
    ..PLAIN
};

/// Structs that hold counted values, in an array.
const KITS: Kind = Kind {
    name: "kits",
    spelling: "Kit[]",
    needs: &["stats"],
    prelude: "struct Kit { string name; Stats stats; int[4] slots; }",
    initialiser: "{Kit(\"k\", $stats), Kit(), Kit(\"l\"), Kit()}",
    places: &["$object.my_kits"],
    statements: &[
        "@kits[$index] = $kits[$index];",
        "@kits[$index] = Kit($string, $stats);",
        "@kits[$index].slots[$index] #assign $int;",
        "@kits = $kits;",
        "foreach (Kit kit : $kits) gSum += ++kit.stats.armor;",
    ],
    risky_statements: &["@kits:pop();"],
    ..PLAIN
};

/// A struct of numbers, with a method that cannot fail and one that can.
const POINT: Kind = Kind {
    name: "point",
    spelling: "Point",
    prelude: "struct Point { int x = 1; float y; }
void Point::Shift(int by) { self.x += by; }
int Point::Split(int by) { self.y += 1; self.x /= by; return self.x; }
int Point::Sum(Point other) { return self.x + other.x; }
void Point::Absorb(Point other) { self.x += 1; self.y += other.x; }
Point Further(Point a, Point b) { if (a.x > b.x) return a; return b; }
int Meddle(Point p) { gPoint.x += 1; return p.x; }",
    literals: &["Point(2, 0.5)", "Point()"],
    expressions: &["Point($int, $number)", "Further($point, $point)", "($bool ? $point : $point)"],
    places: &["$object.my_point", "@points[$index]", "@badge.at"],
    statements: &[
        "@point = $point;",
        "@point = $point;",
        "@point.x #assign $int;",
        "@point.Shift($int);",
        "@point.Absorb($point);",
        "gSum = gSum * 3 + @point.Split($divisor);",
        "gSum = gSum * 3 + $point.Sum($point);",
        "gSum = gSum * 3 + Meddle($point);",
    ],
    risky_statements: &["@point.Split($int & 7);"],
    ..PLAIN
};

/// A struct with text and another struct in it.
const BADGE: Kind = Kind {
    name: "badge",
    spelling: "Badge",
    needs: &["point"],
    prelude: "struct Badge { Point at; string label; }
struct Line { Point from; Point to; }
Line gLine;
Line Reversed(Line line) { return Line(line.to, line.from); }
int Badge::Move(int by) { self.at.x += by; return by; }
int Both(Point p, int n) { return p.x * 5 + n; }",
    literals: &["Badge()", "Badge(Point(3, 1), \"b\")"],
    expressions: &["Badge($point, $string)", "Badge($point)"],
    places: &["$object.my_badge"],
    statements: &[
        "@badge = $badge;",
        "@badge.at = $point;",
        "@badge.label = $string;",
        "@point = $badge.at;",
        "gSum += Both($badge.at, @badge.Move($int));",
        "{ Line line = Reversed(gLine); line.to = $point; gLine = line; gSum += line.from.x; }",
    ],
    ..PLAIN
};

const POINTS: Kind = Kind {
    name: "points",
    spelling: "Point[]",
    needs: &["point"],
    initialiser: "{$point, $point, Point(), Point(4, 4)}",
    statements: &["@points[$index] = $point;", "@points = $points;"],
    risky_statements: &["@points:pop();"],
    walk: Some(("int", "point")),
    ..PLAIN
};

const FUNCTION: Kind = Kind {
    name: "function",
    spelling: "function",
    prelude: "ripple Signal(int n); Signal.Connect(Left);",
    literals: &["Left", "Right", "abs"],
    expressions: &["($bool ? $function : $function)", "$object.Mixed"],
    places: &["$object.my_function"],
    statements: &[
        "@function = $function;",
        "$function($number);",
        "Print(Try($function, $number));",
        "gSum += execute(0, \"$leaf\", $int);",
        "Signal.Fire($int);",
        "Signal.Once($function);",
        "if (++gClock % 9 == 0) schedule(0, 20, \"$leaf\", $int);",
    ],
    ..PLAIN
};

const OBJECT: Kind = Kind {
    name: "object",
    spelling: "object",
    prelude: "object[4] gCrowd;
void Watch(string member) { gSum = gSum * 7 + member:length(); }",
    literals: &["gCrowd[#slot]"],
    expressions: &["gCrowd[$index]", "gCrowd[gClock++ & 3]", "($bool ? $object : $object)"],
    risky_expressions: &["object($index)", "$set.#cursor()"],
    places: &["$object.my_object"],
    statements: &[
        "@object = $object;",
        "$object.mixed #assign $number;",
        "$object.my_int #assign $int;",
        "$object.my_float #assign $number;",
        "Print($object.odd);",
        "int gObject.late = $int;",
        "{ object made = create #class(); made.my_int += $int; gSum += made.mixed; destroy made; }",
        "{ object made = create CScriptObject(\"#class\"); gSum += made.Mixed(); destroy made; }",
        "{ object made = create_local #class(); made.mixed = $number; }",
        "if (++gClock % 7 == 0) { destroy gCrowd[$index]; Repair(); }",
        "if (++gClock == 40) $object.Changed.Connect(Watch);",
    ],
    risky_statements: &[
        "if ($bool) destroy $object;",
        "@object = create_local #class();",
        "$object.odd = $object.odd;",
        "float gObject.late = $float;",
        "$object.Base::Mixed();",
    ],
    ..PLAIN
};

const SET: Kind = Kind {
    name: "set",
    needs: &["object"],
    prelude: "object gSet = create CObjectSet(); object gCursor = gSet.CreateIterator();",
    expressions: &["gSet"],
    statements: &[
        "$set.AddObject($object);",
        "$set.AddObject($object);",
        "$set.RemoveObject($object);",
        "gSum = gSum * 3 + int($set.#cursor());",
        "gSum = gSum * 3 + int(gCursor.#cursor());",
        "foreach (object member : $set) gSum += member.mixed;",
    ],
    walk: Some(("int", "object")),
    ..PLAIN
};

/// An object with a ripple and a callback, in a group.
const BELL: Kind = Kind {
    name: "bell",
    needs: &["object", "function"],
    prelude: "class Bell { int rings; callback Tone; ripple Rung(int n, string why);
    computed int pitch = 90 / (self.rings % 31 - 30); computed string word = string(self.rings); }
void Bell::Hear(int n, string why) { self.rings += n + why:length(); gSum += 100 / (n & 15); }
void Bell::Count() { gSum = gSum * 3 + ++self.rings; }
object gTower = create CObjectGroup(); object[2] gBells;
void Hang(int n) {
    object bell = create Bell(); gBells[n] = bell; gTower.AddObject(bell);
    bell.Rung.Connect(bell.Hear); if (gBells[1 - n]) bell.Rung.Connect(gBells[1 - n].Count);
}
Hang(0); Hang(1);",
    expressions: &["gBells[$int & 1]"],
    statements: &[
        "$bell.Rung.Fire($int, \"why\");",
        "$bell.Rung.Fire($number, string($index));",
        "$bell.Tone = $function;",
        "$bell.Tone = null;",
        "gSum = gSum * 3 + $bell.pitch + $bell.word:length();",
        "$bell.Tone($int);",
        "$bell.Rung.Once($bell.Count);",
        "if (++gClock % 11 == 0) { destroy gBells[0]; Hang(0); }",
        "{ object made = create Bell(); gTower.AddObject(made); gSum += gTower.Used(); destroy made; }",
        "foreach (object hung : gTower) hung.Count();",
    ],
    ..PLAIN
};
