//! What programs are made of: for each kind of value, templates of the code that makes and uses it.
//!
//! In a template, `$int` is a hole for an expression of the kind `int`, and `@int` for a place that
//! can be assigned. `#assign` is one of a list of words. A template is used only in programs that
//! have all of its kinds.
//!
//! The ordinary templates keep a few promises, so that programs run on and stay small: an array has
//! four to eight elements, a table has the keys in [`KEY`], and no string more than gains a few
//! characters at a time. The risky ones may fail, or break the first two promises.

type Templates = &'static [&'static str];

pub struct Kind {
    /// How holes name it.
    pub name: &'static str,
    /// The type in a declaration. Empty if no variable has this kind.
    pub spelling: &'static str,
    /// The kinds that its prelude, its initialiser and its literals rely on.
    pub needs: Templates,
    /// Definitions that its templates use.
    pub prelude: &'static str,
    /// The right side of a declaration, if no plain expression will do.
    pub initialiser: &'static str,
    pub literals: Templates,
    pub expressions: Templates,
    pub risky_expressions: Templates,
    /// Those other than variables. Each kind with a spelling has a global such as `gInt`, and a
    /// member such as `my_int` in every object.
    pub places: Templates,
    pub statements: Templates,
    pub risky_statements: Templates,
    /// The kinds of the key and the item in a `foreach`.
    pub walk: Option<(&'static str, &'static str)>,
    /// Arguments for `Print` that show all of the variable `_`.
    pub shown: &'static str,
}

const PLAIN: Kind = Kind {
    name: "",
    spelling: "",
    needs: &[],
    prelude: "",
    initialiser: "",
    literals: &[],
    expressions: &[],
    risky_expressions: &[],
    places: &[],
    statements: &[],
    risky_statements: &[],
    walk: None,
    shown: "_",
};

/// Every program has these.
pub const BASIC: &[&Kind] = &[&INT, &FLOAT, &BOOL, &NUMBER, &INDEX, &DIVISOR, &SCALE, &KEY, &LEAF];

/// A program has a few of these, so that each is met often where it is met at all. A kind comes
/// after those that it needs.
pub const OPTIONAL: &[&Kind] = &[
    &STRING, &VECTOR, &INTS, &FLOATS, &STRINGS, &TABLE, &STATS, &KITS, &POINT, &BADGE, &POINTS,
    &FUNCTION, &OBJECT, &SET, &BELL,
];

pub fn words(name: &str) -> Templates {
    match name {
        "arithmetic" => &["+", "+", "-", "*"],
        "bitwise" => &["&", "|", "^", "<<", ">>"],
        "divide" => &["/", "%"],
        "compare" => &["<", "<=", ">", ">=", "==", "!="],
        "equal" => &["==", "!="],
        "assign" => &["=", "=", "+=", "+=", "-=", "*="],
        "step" => &["++", "--"],
        "extreme" => &["min", "max"],
        "maths" => &["floor", "ceil", "round", "sqrt", "sqr", "abs", "sin", "cos", "exp", "Sin"],
        "axis" => &["x", "y", "z"],
        "slot" => &["0", "1", "2", "3"],
        "class" => &["Base", "Child", "Heir", "Stranger"],
        "cursor" => &["First", "Next", "Next", "Last", "Prev", "Current"],
        _ => panic!("no words are called `{name}`"),
    }
}

pub const INT: Kind = Kind {
    name: "int",
    spelling: "int",
    prelude: "int gSum; int gClock; const int kThree = 3;",
    literals: &[
        "0",
        "1",
        "1",
        "2",
        "3",
        "5",
        "7",
        "10",
        "(-1)",
        "(-2)",
        "(-9)",
        "31",
        "32",
        "33",
        "255",
        "32767",
        "32768",
        "(-32769)",
        "65536",
        "16777217",
        "1103515245",
        "2147483647",
        "(-2147483648)",
        "0xff000000",
        "kThree",
    ],
    expressions: &[
        "($int #arithmetic $int)",
        "($int #arithmetic $int)",
        "($int #arithmetic $int)",
        "($int * $int + $int)",
        "($int #bitwise $int)",
        "($int #bitwise $int)",
        "($int #divide $divisor)",
        "($int #divide $divisor)",
        "($int #arithmetic $bool)",
        "(-$int)",
        "(~$int)",
        "($bool ? $int : $int)",
        "int($number)",
        "int($float)",
        "abs($int)",
        "#extreme($int, $int)",
        "clamp($int, -5, 100)",
        "(#step@int)",
        "(@int#step)",
        "(@int #assign $number)",
        "RandomInt(9)",
        "Bits($float)",
        "$string:length()",
        "StringLen($string + $string)",
        "StringCmp($string, $string)",
        "$string:indexof($string)",
        "$ints:count()",
        "$ints:indexof($int)",
        "$table:count()",
        "$stats.Grow($int)",
        "$stats.total",
        "int($object)",
        "$set.Used()",
        "int($function($number))",
    ],
    risky_expressions: &["($int #divide $int)", "int($string)", "($object.mixed #bitwise $int)"],
    places: &["$object.my_int", "@ints[$index]", "@stats.armor", "@kits[$index].stats.armor"],
    statements: &[
        "@int #assign $int;",
        "@int #assign $int;",
        "@int #assign $number;",
        "@int #bitwise= $int;",
        "@int #divide= $divisor;",
        "#step@int;",
        "@int#step;",
        "gSum = gSum * 31 + $int;",
        "gSum = gSum * 31 + $int;",
        "if (++gClock % 29 == 0) Patch();",
    ],
    risky_statements: &[
        "@int #divide= $int;",
        "Assert(++gClock % 17, \"unlucky\");",
        "ensure(++gClock % 13, \"unlucky\");",
        "if (++gClock % 19 == 0) Missing($int);",
    ],
    ..PLAIN
};

pub const FLOAT: Kind = Kind {
    name: "float",
    spelling: "float",
    prelude: "const float kInfinity = 1e30 * 1e30; float gNan = kInfinity - kInfinity;",
    literals: &[
        "0.0",
        "(-0.0)",
        "1.0",
        "(-1.0)",
        "0.5",
        "0.1",
        "0.3",
        "1.5",
        "2.0",
        "(-2.5)",
        "7.25",
        "100.7",
        "pi",
        "1e-3",
        "1e-40",
        "16777216.0",
        "2147483648.0",
        "(-3e9)",
        "3e38",
        "kInfinity",
        "gNan",
    ],
    expressions: &[
        "($float #arithmetic $float)",
        "($float #arithmetic $float)",
        "($float #arithmetic $number)",
        "($number #arithmetic $float)",
        "($float * $float #arithmetic $float)",
        "($float - $float * $float)",
        "($float * $float #arithmetic $float * $float)",
        "($float #divide $scale)",
        "($int #divide $scale)",
        "($float #divide $divisor)",
        "(-$float)",
        "($bool ? $float : $float)",
        "float($number)",
        "float($int)",
        "#maths($float)",
        "#maths($float)",
        "#extreme($float, $number)",
        "#extreme($number, $float)",
        "clamp($float, -8, 8.5)",
        "lerp($float, $float, 0.25)",
        "(@float#step)",
        "(@float #assign $number)",
        "$vector:#axis",
        "$vector:length()",
        "$vector:dot($vector)",
        "@vector:normalize()",
    ],
    risky_expressions: &["($float #divide $number)", "clamp($float, $float, $float)"],
    places: &["$object.my_float", "@floats[$index]", "@vector:#axis", "@stats.weight"],
    statements: &[
        "@float #assign $float;",
        "@float #assign $number;",
        "@float = $int % 100 * 0.1;",
        "@float #divide= $scale;",
        "#step@float;",
        "gSum = gSum * 31 + Bits($float);",
    ],
    shown: "Bits(_)",
    ..PLAIN
};

pub const BOOL: Kind = Kind {
    name: "bool",
    spelling: "bool",
    literals: &["true", "false"],
    expressions: &[
        "($int #compare $int)",
        "($int #compare $int)",
        "($float #compare $float)",
        "(!($float #compare $float))",
        "($number #compare $number)",
        "($int % 3 == 0)",
        "(++gClock % 5 < 2)",
        "($bool && $bool)",
        "($bool || $bool)",
        "($number && $number)",
        "($number || $number)",
        "($bool #equal $bool)",
        "(!$number)",
        "bool($number)",
        "($bool ? $bool : $bool)",
        "($string #compare $string)",
        "($string + $string #equal $string)",
        "($string #equal $int)",
        "bool($string)",
        "($vector #equal $vector)",
        "bool($vector)",
        "($ints #equal $ints)",
        "$floats:contains($float)",
        "$table:haskey($index)",
        "$table:haskey($index, $index)",
        "($stats #equal $stats)",
        "($function #equal $function)",
        "($object #equal $object)",
        "($object #equal null)",
        "(!$object)",
        "IsObject($object)",
        "$set.Contains($object)",
    ],
    places: &["$object.my_bool"],
    statements: &["@bool = $bool;", "@bool = $number;", "gSum += gSum + $bool;"],
    ..PLAIN
};

/// An int, a float or a bool, which may not be known until it runs.
const NUMBER: Kind = Kind {
    name: "number",
    expressions: &[
        "$int",
        "$int",
        "$float",
        "$float",
        "$bool",
        "($bool ? $int : $float)",
        "$object.mixed",
        "($object.mixed #arithmetic $int)",
        "$object.Mixed()",
        "$table[$key]",
        "($table[$key] #arithmetic $float)",
        "$table:get($index, $int)",
        "$table[\"inner\"][$key]",
        "$function($int)",
        "$leaf($int)",
    ],
    risky_expressions: &["$table[$index]", "$object.late", "$object.odd"],
    places: &["$object.mixed", "@table[$key]", "@table[\"inner\"][$key]", "@float", "@int"],
    statements: &["@number #assign $number;", "Print($number);"],
    ..PLAIN
};

/// Never above seven, since it also bounds loops and sizes.
const INDEX: Kind = Kind {
    name: "index",
    expressions: &["#slot", "($int & 3)", "($int & 3)", "(($int & 1) + 2)", "(gClock++ % 4)"],
    risky_expressions: &["($int % 6)", "($int & 7)", "(($int & 7) - 1)", "($int & 0x80000003)"],
    ..PLAIN
};

/// An int that is not zero.
const DIVISOR: Kind = Kind {
    name: "divisor",
    expressions: &[
        "1",
        "(-1)",
        "2",
        "3",
        "7",
        "8",
        "10",
        "(-4)",
        "(-7)",
        "641",
        "65536",
        "1000003",
        "2147483647",
        "(-2147483648)",
        "kThree",
        "($int | 1)",
        "($int | 1)",
        "($int | -2)",
    ],
    ..PLAIN
};

/// A float that is not zero.
const SCALE: Kind = Kind {
    name: "scale",
    expressions: &["2.0", "3.0", "(-0.1)", "1e-30", "kInfinity", "(abs($float) + 0.5)"],
    ..PLAIN
};

/// A key that every table has.
const KEY: Kind = Kind {
    name: "key",
    expressions: &["\"a\"", "\"b\"", "\"1\"", "($int & 1)", "0, 1", "($bool ? \"a\" : \"b\")"],
    ..PLAIN
};

/// The name of a small function of one number. The bodies of those functions go without this kind.
pub const LEAF: Kind = Kind { name: "leaf", expressions: &["Left", "Right"], ..PLAIN };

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
