//! `SaveObjects` and `LoadObjects`: round trips, the file format, and bad files.

mod common;

use common::{Host, assert_contains};
use tinscript::{Object, Value};

/// A file as version 1 of the format has it. It must load for ever, so it is never edited.
const VERSION_1: &str = include_str!("fixtures/version1.save.json");

/// The game that the fixture was saved from.
const GAME: &str = include_str!("fixtures/version1.tin");

/// The game, with the fixture loaded as `isle`.
fn loaded_game() -> Host {
    let mut host = Host::with(GAME);
    host.folder.write("save.json", VERSION_1);
    host.run("isle = LoadObjects('save.json');");
    assert_eq!(host.printed(), ["loaded with 2 things"]);
    host
}

fn saved_text(host: &mut Host, root: &str) -> String {
    let root = host.eval(root).unwrap();
    host.save_to_string(root).unwrap()
}

mod format {
    use super::*;

    #[test]
    fn version_1_has_these_values() {
        let mut host = loaded_game();
        host.run(
            "object level = FindObject('Level'), hero = level.hero, rock = FindObject('Rock');",
        );
        for (expression, expected) in [
            ("isle.GetObjectName()", "Isle"),
            ("level.GetWorld() == isle && hero.bag.GetWorld() == isle", "true"),
            ("level.First() == rock && level.Next() == hero && level.Used() == 2", "true"),
            ("level.count", "-2147483648"),
            ("level.open", "true"),
            ("level.tenth == 0.1", "true"),
            ("level.text", "a \"b\" \\ \n\t é 😀 \u{1}"),
            ("level.place", "1.5000 -2.0000 3.0000"),
            ("level.ints", "{1, 2147483647}"),
            ("StringCat(type(level.words), level.words)", "string[]{}"),
            ("level.party[0] == hero && level.party[1] == null", "true"),
            ("level.nobody", "0"),
            ("level.shrine == shrine && level.weather == weather", "true"),
            ("level.global(2)", "6"),
            ("level.bound(2)", "4"),
            ("bool(level.none)", "false"),
            ("level.standard == Ripple('Quake')", "true"),
            ("level.ofClass == Ripple('Fell', 'Hero')", "true"),
            ("level.proxy == hero.Fell", "true"),
            ("ripple unset; level.silent == unset", "true"),
            ("level.stats", "Stats{armor: 3, weight: 9.5000}"),
            ("level.kit", "{Stats{armor: 1, weight: 2.0000}}"),
            ("level.table['a', 'b']", "two"),
            ("level.table['inner']", "{x: 1}"),
            ("level.table['list']", "{1, a}"),
            ("level.table['speed'] = 5; level.table['speed']", "5.0000"),
            ("level.table['a', 'b'] = 5; level.table['a', 'b']", "5"),
            ("hero.GetFullName()", "Level.Captain"),
            ("hero.Rank()", "captain"),
            ("Format('{} {} {} {}', hero.level, hero.luck, hero.unread, hero.power)", "3 7 9 30"),
            ("hero.OnHit(5)", "15"),
            ("hero.bag.First() == rock && hero.bag.Last() == shrine", "true"),
            ("hero.cursor.GetGroup() == hero.bag", "true"),
            ("hero.Clone().bag != hero.bag", "true"),
            ("vector3f(rock.x, rock.y, rock.z)", "1.0000 2.0000 3.0000"),
        ] {
            assert_eq!(host.run(expression), expected, "{expression}");
        }
        let floats: Vec<f32> = host.eval("level.floats").unwrap();
        assert_eq!(format!("{floats:?}"), "[-0.0, inf, -inf, NaN, 1e-45]");
    }

    /// Like the other fixture, the file is never edited.
    #[test]
    fn instances_and_walls_that_the_first_release_saved_go_on() {
        let mut host = Host::with(include_str!("fixtures/arena.tin"));
        host.folder.write("save.json", include_str!("fixtures/arena.save.json"));
        host.run(
            "SetWorld(LoadObjects('save.json')); Tick(1000); object bat = FindObject('Flap');",
        );
        for (expression, expected) in [
            ("StringCat(bat.position, ' ', bat.radius)", "11.0000 2.0000 0.0000 4.0000"),
            ("bat.loot", "Loot{name: fang, rolls: {3, 5}}"),
            ("bat.grudges[2, 3].name", "wing"),
            ("FindObject('Player').angle", "3.0000"),
            ("bat.perch.GetParent() == PolyWall.Layer(4)", "true"),
            (
                "Format('{} {} {}', bat.perch.kind, bat.perch.thickness, round(bat.perch.position))",
                "d 30.0000 900.0000",
            ),
            ("bat.perch.GetVertexColor(2) == 0x04010203", "true"),
            ("PolyWall.Layer(4).polar == Twist", "true"),
            ("PolyWall.Layer(4).speed", "7.0000"),
        ] {
            assert_eq!(host.run(expression), expected, "{expression}");
        }
    }

    #[test]
    fn saving_writes_version_1() {
        let mut host = loaded_game();
        assert_eq!(saved_text(&mut host, "isle"), VERSION_1.replace("\r\n", "\n"));
    }

    #[test]
    fn a_file_that_an_editor_has_laid_out_anew_loads() {
        let mut host = loaded_game();
        let expected = saved_text(&mut host, "isle");
        host.folder.write("save.json", format!("\u{feff}{}", VERSION_1.replace(", ", ",\r\n\t")));
        assert_eq!(saved_text(&mut host, "LoadObjects('save.json', isle)"), expected);
    }
}

mod bad_files {
    use super::*;

    /// Loads a bad file over `isle`, checks that nothing has changed, and returns the message.
    #[track_caller]
    fn refusal(host: &mut Host, bytes: impl AsRef<[u8]>) -> String {
        let state = |host: &mut Host| (host.objects("CScriptObject"), saved_text(host, "isle"));
        let before = state(host);
        host.folder.write("bad.json", bytes);
        let error = host.fail("LoadObjects('bad.json', isle)");
        assert_contains(error.message(), "bad.json");
        assert_eq!(state(host), before, "{error}");
        assert_eq!(host.printed(), [""; 0], "{error}");
        error.message().to_owned()
    }

    /// Each edit of the fixture, with what its message must say.
    #[track_caller]
    fn assert_refused(edits: &[(&str, &str, &str)]) {
        let mut host = loaded_game();
        for (old, new, cause) in edits {
            assert_contains(VERSION_1, old);
            assert_contains(&refusal(&mut host, VERSION_1.replacen(old, new, 1)), cause);
        }
    }

    #[test]
    fn cut_short_anywhere() {
        let mut host = loaded_game();
        let ends = VERSION_1.trim_end().char_indices().map(|(end, _)| end);
        for end in ends.step_by(3) {
            assert_contains(&refusal(&mut host, &VERSION_1[..end]), "cut short");
        }
    }

    #[test]
    fn not_a_save_file() {
        let mut host = loaded_game();
        assert_contains(&refusal(&mut host, b"\x89PNG\r\n"), "not UTF-8");
        assert_contains(&refusal(&mut host, "Print('a script');"), "not valid JSON");
        assert_contains(&refusal(&mut host, r#"{"volume": 3}"#), "not a Tin save file");
        let missing = host.fail("LoadObjects('missing.json', isle)");
        assert_contains(missing.message(), "cannot read missing.json");
        assert_eq!(host.run("IsObject(isle)"), "true");
    }

    #[test]
    fn of_another_version() {
        assert_refused(&[
            (r#""version": 1"#, r#""version": 2, "new": []"#, "version 2, which is newer"),
            (r#""version": 1"#, r#""version": 0"#, "no such format version"),
            (r#""version": 1,"#, "", r#""version" is missing"#),
        ]);
    }

    #[test]
    fn naming_what_the_game_lacks() {
        assert_refused(&[
            (r#""CVector3f""#, r#""Boulder""#, "unknown class `Boulder`"),
            (r#""namespace": "Captain""#, r#""namespace": "Admiral""#, "`Admiral`"),
            (r#"{"Stats": "#, r#"{"Traits": "#, r#"unknown type "Traits""#),
            (r#""Shrine""#, r#""Temple""#, r#"named "Temple", and there is none"#),
            (r#""Weather""#, r#""Tide""#, "limited class Tide, and there is none"),
            // It exists now, but goes with the object that is replaced.
            (r#""Shrine""#, r#""Rock""#, r#"named "Rock", and there is none"#),
        ]);
    }

    #[test]
    fn with_a_wrong_value() {
        let deep = format!(r#"{}{{"int": 1}}{}"#, r#"{"any[]": ["#.repeat(300), "]}".repeat(300));
        assert_refused(&[
            ("-2147483648", "-2147483649", "line 8: invalid value"),
            (r#"{"bool": true}"#, r#"{"bool": "yes"}"#, "line 9: invalid type"),
            (r#"{"bool": true}"#, r#"{"bool": true,}"#, "line 9"),
            (r#"{"bool": true}"#, "true", "line 9"),
            (r#"{"bool": true}"#, &deep, "limit of 256"),
            ("0.1", "1e99", "line 10: expected a float"),
            ("[1.5, -2.0, 3.0]", "[1.5, -2.0]", "three numbers"),
            (r#""open""#, r#""count""#, r#""count" is here twice"#),
            (r#""key": "inner""#, r#""key": "speed""#, "another entry has this key"),
            (r#""children""#, r#""childern""#, r#""childern" does not belong here"#),
        ]);
    }

    #[test]
    fn with_objects_tied_wrongly() {
        assert_refused(&[
            (r#""root": 1"#, r#""root": 99"#, "no object in the file has this id"),
            (r#"{"object": 3}"#, r#"{"object": 99}"#, "no object in the file has this id"),
            (r#""id": 6"#, r#""id": 5"#, "another object has this id"),
            ("[6, 3]", "[6, 3, 6]", "another parent"),
            (r#""last_made": 5"#, r#""children": [2]"#, "cycle"),
            (r#""last_made": 5"#, r#""contents": [2]"#, "not a set"),
            (r#""iterates": 4"#, r#""iterates": 3"#, "needs a set"),
            (r#""Rock", "world": 1"#, r#""Rock", "world": 2"#, "world"),
        ]);
    }

    #[test]
    fn with_a_second_object_of_a_limited_class() {
        let mut host = loaded_game();
        let file = saved_text(&mut host, "weather");
        assert_contains(&refusal(&mut host, &file), "limited");
        host.run("LoadObjects('bad.json', weather);");
        assert_eq!(host.objects("Weather").len(), 1);
    }
}

mod writing {
    use super::*;

    #[test]
    fn a_good_file_replaces_the_old_objects_and_then_loads() {
        let mut host = loaded_game();
        let count = host.objects("CScriptObject").len();
        host.run("LoadObjects('save.json', isle);");
        assert_eq!(host.printed(), ["destroyed", "loaded with 2 things"]);
        assert_eq!(host.run("IsObject(isle)"), "false");
        assert_eq!(host.objects("CScriptObject").len(), count);
    }

    #[test]
    fn a_failed_save_leaves_the_old_file_whole() {
        let mut host = loaded_game();
        host.run("object rock = FindObject('Rock'); object rock.stray = create CScriptObject();");
        assert_contains(host.fail("SaveObjects(isle, 'save.json')").message(), "member `stray`");
        assert_contains(host.fail("SaveObjects(null, 'save.json')").message(), "object 0");
        assert_eq!(host.folder.read("save.json"), VERSION_1);

        host.run("destroy rock.stray; SaveObjects(isle, 'save.json');");
        assert_contains(&host.folder.read("save.json"), r#""stray": {"object": null}"#);
        assert_eq!(host.folder.names(), ["game.tin", "save.json"]);
    }

    #[test]
    fn a_path_that_cannot_be_written_leaves_nothing_behind() {
        let mut host = loaded_game();
        host.folder.write("slots/first.json", "kept");
        for path in ["slots", "missing/save.json", "save.json/inner.json"] {
            let error = host.fail(&format!("SaveObjects(isle, '{path}')"));
            assert_contains(error.message(), "cannot write");
        }
        assert_eq!(host.folder.names(), ["game.tin", "save.json", "slots"]);
        assert_eq!(host.folder.read("slots/first.json"), "kept");
    }

    #[cfg(unix)]
    #[test]
    fn the_old_file_is_replaced_and_never_written_to() {
        let mut host = loaded_game();
        let old = std::fs::File::open(host.folder.path("save.json")).unwrap();
        host.run("SaveObjects(shrine, 'save.json');");
        assert_eq!(std::io::read_to_string(old).unwrap(), VERSION_1);
        assert_eq!(host.run("LoadObjects('save.json').GetObjectName()"), "Shrine");
    }

    #[test]
    fn an_outside_name_must_be_unique() {
        let mut host = loaded_game();
        host.run("create CScriptObject('Shrine');");
        assert_contains(host.fail("SaveObjects(isle, 'save.json')").message(), "member `shrine`");
    }
}

#[test]
fn a_later_version_of_the_game_initialises_what_the_file_lacks() {
    let mut old = Host::with(
        "struct Stats { int armor; }
        class Orc { int hp; string mood = 'calm'; Stats stats; }
        void Orc::OnCreate() { int self.gold = 1; }
        object orc = create Orc();
        orc.hp = 4; orc.gold = 5; orc.stats.armor = 6;",
    );
    let mut new = Host::with(
        "struct Stats { int luck = 7; int armor; }
        class Orc { float hp; int mood = 2; Stats stats; string cry = StringCat('gr', 'r'); }
        void Orc::OnCreate() {
            Print('created');
            int local = 3;
            int self.gold = 1, self.rage = 8, self.fromLocal = local;
            object self.pack = create CObjectSet();
        }
        void Orc::OnLoad() {
            Print(Format('{} {} {} {}', self.hp, self.mood, self.stats, self.cry));
            Print(Format('{} {} {} {}', self.gold, self.rage, self.fromLocal, self.pack.Used()));
        }
        object orc;",
    );
    new.folder.write("save.json", saved_text(&mut old, "orc"));
    new.run("orc = LoadObjects('save.json');");
    assert_eq!(new.printed(), ["4.0000 2 Stats{luck: 7, armor: 6} grr", "5 8 0 0"]);
    // The new helper belongs to its holder, as if `OnCreate` had made it.
    new.run("SaveObjects(orc, 'save.json');");
}

#[test]
fn the_members_of_a_host_class_round_trip() {
    #[derive(Clone, Debug, Default, PartialEq)]
    struct Turret {
        range: f32,
        label: String,
        ammo: [i32; 3],
    }
    let mut host = Host::new();
    let class = host.add_class::<Turret>("Turret").unwrap().constructor(Turret::default);
    class
        .member("range", |it| &mut it.range)
        .and_then(|class| class.member("label", |it| &mut it.label))
        .and_then(|class| class.array("ammo", |it| &mut it.ammo[..]))
        .unwrap();
    let expected = Turret { range: 0.1, label: "north".to_owned(), ammo: [1, 2, 3] };
    let turret = host.create("Turret", "").unwrap();
    host.with_data(turret, |it: &mut Turret| *it = expected.clone()).unwrap();
    let text = host.save_to_string(turret).unwrap();
    let loaded = host.load_from_str(&text, turret).unwrap();
    assert_eq!(host.with_data(loaded, |it: &mut Turret| it.clone()).unwrap(), expected);
}

mod random_graphs {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;
    use tinscript::{FunctionRef, RippleRef, Scope, Vec3};

    use super::*;

    const CLASSES: &str = "
        struct Pair { float number; string text; object other; }
        class Holder { object helper = create CObjectSet(); }
        void Builder::OnCreate() { object self.helper = create Holder(); }
        void Free() {}
        void Equip(object o) {
            int o.i; float o.f; bool o.b; string o.s; vector3f o.v; object o.o;
            function o.call; ripple o.event; Pair o.pair; hashtable o.table;
            float[] o.fs; string[] o.ss; object[] o.os; Pair[] o.pairs;
        }
        create CScriptObject('Outside');";

    /// An object to be made, with a value for each member that `Equip` declares.
    #[derive(Clone, Debug)]
    struct Node {
        class: &'static str,
        name: String,
        parent: Index,
        contents: Vec<Index>,
        members: Vec<(&'static str, Plan)>,
    }

    /// A value whose objects do not exist yet.
    #[derive(Clone, Debug)]
    enum Plan {
        Plain(Value),
        Object(Index),
        Method(Index),
        Proxy(Index),
        Pair(f32, String, Index),
        Array(Vec<Plan>),
        Table(Vec<(Vec<String>, Plan)>),
    }

    impl Plan {
        fn value(&self, objects: &[Object]) -> Value {
            match self {
                Plan::Plain(value) => value.clone(),
                Plan::Object(index) => Value::Object(*index.get(objects)),
                Plan::Method(index) => {
                    Value::Function(FunctionRef::method(*index.get(objects), "GetObjectID"))
                }
                Plan::Proxy(index) => {
                    Value::Ripple(RippleRef::new("Changed", Scope::Proxy(*index.get(objects))))
                }
                Plan::Pair(number, text, other) => Value::Struct(
                    "Pair".into(),
                    vec![
                        ("number".into(), Value::Float(*number)),
                        ("text".into(), Value::String(text.clone())),
                        ("other".into(), Value::Object(*other.get(objects))),
                    ],
                ),
                Plan::Array(items) => {
                    Value::Array(items.iter().map(|it| it.value(objects)).collect())
                }
                Plan::Table(entries) => Value::Table(
                    entries.iter().map(|(key, it)| (key.clone(), it.value(objects))).collect(),
                ),
            }
        }
    }

    fn float() -> impl Strategy<Value = f32> {
        let special = vec![f32::NAN, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, 1e-45, 0.1];
        prop_oneof![select(special), any::<u32>().prop_map(f32::from_bits)]
    }

    fn text() -> impl Strategy<Value = String> {
        let odd =
            vec!["", "\0", "\r\n", "\"\\", "\u{feff}", "\u{2028}😀", "null", "nan", "1", "01"];
        prop_oneof![
            select(odd).prop_map(str::to_owned),
            vec(any::<char>(), 0..24).prop_map(String::from_iter),
        ]
    }

    /// A strategy for each member that is no table.
    fn typed_values() -> Vec<(&'static str, BoxedStrategy<Plan>)> {
        let plain = |values: BoxedStrategy<Value>| values.prop_map(Plan::Plain).boxed();
        let array =
            |item: &BoxedStrategy<Plan>| vec(item.clone(), 0..4).prop_map(Plan::Array).boxed();
        let floats = plain(float().prop_map(Value::Float).boxed());
        let strings = plain(text().prop_map(Value::String).boxed());
        let vectors = [float(), float(), float()].prop_map(|it| Value::Vector(Vec3::from(it)));
        let objects = prop_oneof![
            1 => Just(Plan::Plain(Value::Object(Object::NULL))),
            4 => any::<Index>().prop_map(Plan::Object),
        ]
        .boxed();
        let functions = prop_oneof![
            select(vec!["", "Free"])
                .prop_map(|it| Plan::Plain(Value::Function(FunctionRef::global(it)))),
            any::<Index>().prop_map(Plan::Method),
        ];
        let ripples = prop_oneof![
            select(vec![Scope::Standard, Scope::Class("Holder".into())])
                .prop_map(|scope| Plan::Plain(Value::Ripple(RippleRef::new("Quake", scope)))),
            any::<Index>().prop_map(Plan::Proxy),
        ];
        let pairs =
            (float(), text(), any::<Index>()).prop_map(|(a, b, c)| Plan::Pair(a, b, c)).boxed();
        vec![
            ("fs", array(&floats)),
            ("ss", array(&strings)),
            ("os", array(&objects)),
            ("pairs", array(&pairs)),
            ("i", plain(any::<i32>().prop_map(Value::Int).boxed())),
            ("f", floats),
            ("b", plain(any::<bool>().prop_map(Value::Bool).boxed())),
            ("s", strings),
            ("v", plain(vectors.boxed())),
            ("o", objects),
            ("call", functions.boxed()),
            ("event", ripples.boxed()),
            ("pair", pairs),
        ]
    }

    fn node() -> impl Strategy<Value = Node> {
        let table = |entry| vec((vec(text(), 1..3), entry), 0..4).prop_map(Plan::Table).boxed();
        let leaf = prop::strategy::Union::new(typed_values().into_iter().map(|(_, values)| values));
        let tables = table(leaf.prop_recursive(3, 12, 3, table).boxed());
        let members: Vec<_> = typed_values()
            .into_iter()
            .chain([("table", tables)])
            .map(|(name, values)| (Just(name), values))
            .collect();
        let class =
            select(vec!["CScriptObject", "CObjectSet", "CObjectGroup", "Holder", "Builder"]);
        (class, text(), any::<Index>(), vec(any::<Index>(), 0..4), members).prop_map(
            |(class, name, parent, contents, members)| Node {
                class,
                name,
                parent,
                contents,
                members,
            },
        )
    }

    /// Makes the nodes, and returns the first, which is their root.
    fn build(host: &mut Host, nodes: &[Node]) -> Object {
        let made: Vec<_> =
            nodes.iter().map(|it| host.create(it.class, &it.name).unwrap()).collect();
        // From the last to the first, so that children are not in the order of their creation.
        for (position, node) in nodes.iter().enumerate().skip(1).rev() {
            let parent = *node.parent.get(&made[..position]);
            host.call_method::<Value>(made[position], "SetParent", (parent,)).unwrap();
        }
        let all = host.objects("CScriptObject");
        for (node, &object) in nodes.iter().zip(&made) {
            host.call::<()>("Equip", (object,)).unwrap();
            for (name, plan) in &node.members {
                host.set_member(object, name, plan.value(&all)).unwrap();
            }
            let set = match node.class {
                "CObjectSet" => object,
                "Holder" => host.get_member(object, "helper").unwrap(),
                _ => continue,
            };
            for item in &node.contents {
                host.call_method::<Value>(set, "AddObject", (*item.get(&all),)).unwrap();
            }
        }
        made[0]
    }

    /// All that a script can see of each object, with positions in place of ids.
    fn describe(host: &mut Host, root: Object) -> Vec<String> {
        let all = host.objects("CScriptObject");
        let members = typed_values().into_iter().map(|(name, _)| name).chain(["table", "helper"]);
        let mut questions =
            ["o == root", "GetObjectNamespace(o)", "o.GetObjectName()", "o.GetChildren()"]
                .map(str::to_owned)
                .to_vec();
        for name in members {
            questions.push(format!("o.HasMember('{name}') ? o.{name} : 'none'"));
            questions.push(format!("o.HasMember('{name}') ? type(o.{name}) : 'none'"));
        }
        host.run(&format!(
            "hashtable Describe(object o, object root) {{
                hashtable facts;
                if (o.HasNamespace('CObjectSet')) foreach (object item : o) facts[facts:count()] = item;
                {}
                return facts;
            }}",
            questions.iter().map(|it| format!("facts[`{it}`] = {it};\n")).collect::<String>()
        ));
        let describe = |&object| {
            let mut facts = host.call("Describe", (object, root)).unwrap();
            replace_handles(&mut facts, &all);
            // Unlike `==`, this tells -0 from 0, and takes NaN for NaN.
            format!("{facts:?}")
        };
        all.iter().map(describe).collect()
    }

    fn replace_handles(value: &mut Value, all: &[Object]) {
        let position = |object| all.iter().position(|it| it == object);
        *value = Value::String(match &*value {
            Value::Object(object) => format!("object {:?}", position(object)),
            Value::Function(it) => format!("function {} of {:?}", it.name, position(&it.object)),
            Value::Ripple(RippleRef { name, scope: Scope::Proxy(object) }) => {
                format!("ripple {name} of {:?}", position(object))
            }
            _ => {
                let parts: Vec<&mut Value> = match value {
                    Value::Array(items) => items.iter_mut().collect(),
                    Value::Table(entries) => entries.iter_mut().map(|(_, it)| it).collect(),
                    Value::Struct(_, fields) => fields.iter_mut().map(|(_, it)| it).collect(),
                    _ => Vec::new(),
                };
                return parts.into_iter().for_each(|part| replace_handles(part, all));
            }
        });
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 100,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn they_load_as_they_were_saved(nodes in vec(node(), 1..8)) {
            let mut saver = Host::with(CLASSES);
            let root = build(&mut saver, &nodes);
            saver.call::<Value>("SaveObjects", (root, "save.json")).unwrap();
            let file = saver.folder.read("save.json");

            // Other ids, so that none can fit by chance.
            let mut loader = Host::with(&format!("destroy create CScriptObject(); {CLASSES}"));
            loader.folder.write("save.json", &file);
            let loaded = loader.call("LoadObjects", ("save.json",)).unwrap();
            prop_assert_eq!(describe(&mut loader, loaded), describe(&mut saver, root));
            prop_assert_eq!(loader.save_to_string(loaded).unwrap(), file);
        }
    }
}
