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

pub const PLAIN: Kind = Kind {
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
