//! Where a faster tier restates a rule of the language, it must agree with the reference, which is
//! bytecode. The random programs seldom meet the edges that are tried here.

mod common;

use common::{Host, TIERS};

/// Expressions of each type. `dead` and `other_dead` are destroyed objects.
const VALUES: [(&str, &[&str]); 6] = [
    ("int", &["0", "1", "-7", "33", "2147483647", "-2147483647 - 1"]),
    ("float", &["0.0", "-zero", "0.5", "-2.5", "3e9", "-3e9", "huge * huge", "huge * huge * zero"]),
    ("bool", &["false", "true"]),
    ("object", &["null", "alive", "dead", "other_dead"]),
    ("string", &["''", "'0'", "'false'", "'1.5'", "'text'"]),
    ("vector3f", &["vector3f(0, 0, 0)", "vector3f(1, -2, 0)"]),
];

const GLOBALS: &str = "
    float zero = 0, huge = 1e30;
    object alive = create CScriptObject(), dead = create CScriptObject(), other_dead = create CScriptObject();
    destroy dead; destroy other_dead;";

/// Defines `Rule`, and calls it on each list of arguments in every tier. The second round
/// meets all of them as specialised code.
#[track_caller]
fn assert_tiers_agree(definitions: &str, argument_lists: &[String]) {
    let calls: String =
        argument_lists.iter().map(|it| format!("Print(Try(Rule, {it}));")).collect();
    let transcripts = TIERS.map(|tier| {
        let mut host = Host::with(GLOBALS);
        host.set_tier(tier);
        // A mistake that the compiler finds is the same in every tier.
        host.exec("rule", definitions).ok()?;
        (0..2).for_each(|_| host.exec("calls", &calls).unwrap());
        host.verify_heap().unwrap();
        let reported = host.reported().into_iter().map(|it| it.message);
        Some(host.printed().into_iter().chain(reported).collect::<Vec<_>>())
    });
    for (tier, transcript) in TIERS.iter().zip(&transcripts) {
        assert_eq!(*transcript, transcripts[0], "{tier:?} on {definitions}");
    }
    let has_results =
        transcripts[0].as_ref().is_some_and(|it| it.len() >= 2 * argument_lists.len());
    assert!(has_results || definitions.contains("/* may not compile */"), "{definitions}");
}

fn values_of(ty: &str) -> Vec<String> {
    let (_, values) = VALUES.iter().find(|(name, _)| *name == ty).unwrap();
    values.iter().map(ToString::to_string).collect()
}

fn pairs(left: &[String], right: &[String]) -> Vec<String> {
    left.iter().flat_map(|a| right.iter().map(move |b| format!("{a}, {b}"))).collect()
}

#[test]
fn conversions() {
    for (from, to) in VALUES.iter().flat_map(|from| VALUES.iter().map(|to| (from.0, to.0))) {
        let rule = format!(
            "void Rule({from} a) {{ {to} b = a; Print(b, a ? 'yes' : 'no', !a); }} /* may not compile */"
        );
        assert_tiers_agree(&rule, &values_of(from));
    }
}

#[test]
fn equality_with_null_and_the_dead() {
    let rule = "void Rule(object a, object b) { Print(a == b, a != b, a == null, null != b, IsObject(a)); if (a == b) Print('same'); }";
    assert_tiers_agree(rule, &pairs(&values_of("object"), &values_of("object")));
}

#[test]
fn min_max_and_clamp() {
    for (left, right) in [("int", "int"), ("float", "float"), ("int", "float")] {
        // `atan2` shows the sign of a zero.
        let rule = format!(
            "void Rule({left} a, {right} b) {{
                Print(min(a, b), ' ', max(a, b), ' ', min(b, a), ' ', max(b, a), ' ', abs(a));
                Print(atan2(min(a, b), -1), ' ', atan2(max(a, b), -1));
                Print(clamp(a, b, 1), ' ', clamp(0, a, b), ' ', clamp(a, -1, b));
            }}"
        );
        assert_tiers_agree(&rule, &pairs(&values_of(left), &values_of(right)));
    }
}

#[test]
fn edit_modes() {
    for mode in ["", "private", "readonly", "writeonly"] {
        for usage in [
            "Print(@.n)",
            "@.n = 1",
            "@.n += 1",
            "@.v.x = 1",
            "Print(@.v.x)",
            "@.list:push(1)",
            "@.list[0] = 1",
        ] {
            let fields = format!("{{ {mode} int n; {mode} vector3f v; {mode} int[1] list; }}");
            let [outside, inside] = ["it", "self"].map(|holder| usage.replace('@', holder));
            let rule = format!(
                "class Open {{ int n; vector3f v; int[1] list; }} class Guarded {fields}
                void Guarded::Inside() {{ {inside}; }} void Open::Inside() {{}}
                void Rule(object it) {{ it.Inside(); {outside}; }}"
            );
            assert_tiers_agree(&rule, &["create Open()", "create Guarded()"].map(String::from));
        }
    }
}

#[test]
fn destruction() {
    let rule = "
        void Loud::OnDestroy() { Print('hook ', IsObject(self)); destroy self; }
        void Faulty::OnDestroy() { Assert(false, 'in the hook'); }
        void Club::OnRemove(object it) { Print('left'); }
        class Club : CObjectSet {}
        void Hear() { Print('heard'); }
        object Within(object set) { object it = create Loud(); set.AddObject(it); return it; }
        object Parent() { object it = create Loud(); create Loud().SetParent(it); return it; }
        object Heard() { object it = create Loud(); it.Destroying.Connect(Hear); return it; }
        object Busy() { object it = create Loud(); schedule(it, 1, 'OnDestroy'); return it; }
        void Rule(object it) { destroy it; Print(IsObject(it)); ListSchedules(); }";
    let objects = [
        "create CScriptObject()",
        "create Loud()",
        "create Faulty()",
        "Within(create CObjectSet())",
        "Within(create CObjectGroup())",
        "Within(create Club())",
        "Parent()",
        "Heard()",
        "Busy()",
        "GetWorld()",
        "dead",
        "null",
    ];
    assert_tiers_agree(rule, &objects.map(String::from));
}
