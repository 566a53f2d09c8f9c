//! Work that a script can make long must notice a stop, and must not starve the rest of a tick.

mod common;

use std::time::Duration;

use common::{Host, assert_contains};
use tinscript::{ErrorKind, Limits};

fn limit(host: &mut Host, milliseconds: u64) {
    let time = Some(Duration::from_millis(milliseconds));
    host.set_limits(Limits { time, ..Limits::default() }).unwrap();
}

/// Each of these would take long, and has no loop or call of its own that could notice the limit.
/// So one that does not look for it ends without an error.
#[test]
fn long_work_ends_at_the_time_limit() {
    const TEXTS: &str = "
        string text = 'x';
        for (int i = 0; i < 22; i++) text = StringCat(text, text);
        string[] all;
        string a = StringCat(text, 'a'), b = StringCat(text, 'b');
        for (i = 0; i < 20000; i++) all:push(i % 3 ? a : b);";
    const BEAMS: &str = "
        class Beam : CInstance { vector3f size = vector3f(1000000, 0.5, 0); }
        void Beam::OnCollision<Beam>(object other) {}
        for (int i = 0; i < 30000; i++) create Beam().position = vector3f(0, i, 0);";
    const LAYERS: &str = "
        object tip = PolyWall, player = create CWallPlayer();
        tip.paused = true;
        for (int i = 0; i < 15000; i++) { tip = tip.AddLayer(0); tip.sWall(0, 40, 0, 60); }";
    const DEFINITIONS: &str = "
        object tip = PolyWall;
        tip.paused = true;
        float One() { return 1; }
        for (int i = 0; i < 20000; i++) tip = tip.AddLayer(0);
        foreach (object layer : PolyWall.GetDescendants()) layer.Define('speed', One);";
    const CROWD: &str = "
        PolyWall.angle_origin = 1;
        PolyWall.angle_extent = 2;
        for (int i = 0; i < 10000; i++) { create CWallPlayer(); PolyWall.sWall(0, 40, 0, 70); }";
    for (set_up, work) in [
        (TEXTS, "all:sort();"),
        (BEAMS, "Tick(1);"),
        (LAYERS, "player.Turn(0.1);"),
        (DEFINITIONS, "Tick(1);"),
        (CROWD, "Tick(1);"),
    ] {
        let mut host = Host::with(set_up);
        limit(&mut host, 50);
        let error = host.exec("work", work).expect_err(set_up);
        assert_eq!(error.kind(), ErrorKind::TimeLimit, "{set_up}: {error}");
        host.verify_heap().unwrap();
    }
}

#[test]
fn compiling_for_a_script_ends_at_the_time_limit_and_defines_nothing() {
    let chain: String = (0..30000).map(|n| format!("class C{} : C{n} {{}}\n", n + 1)).collect();
    for text in [chain, "n = n + 1;\n".repeat(1_000_000)] {
        let mut host = Host::with("int n;");
        host.folder.write("huge.tin", format!("void Defined() {{}} {text}"));
        limit(&mut host, 50);
        assert_eq!(host.fail("Exec('huge.tin')").kind(), ErrorKind::TimeLimit);
        host.set_limits(Limits::default()).unwrap();
        assert_eq!(host.run("IsFunction('Defined')"), "false");
    }
}

#[test]
fn an_endless_call_does_not_starve_the_rest_of_its_tick() {
    const GAME: &str = "
        int repeats, steps;
        void Spin() { while (true) {} }
        void Count() { repeats++; }
        class Stuck : CInstance {}
        class Walker : CInstance {}
        void Stuck::OnStep(float dt) { Spin(); }
        void Walker::OnStep(float dt) { steps++; }";
    for culprit in [
        "repeat(0, 1, Spin);",
        "for (int i = 0; i < 50; i++) repeat(0, 1, Spin);",
        "for (int i = 0; i < 50; i++) create Stuck();",
        "repeat(0, 1, Spin); create Stuck();",
        "Ripple('Noon').Connect(Spin); void Ring() { Ripple('Noon').Fire(); } repeat(0, 1, Ring);",
    ] {
        let mut host =
            Host::with(&format!("{GAME} {culprit} repeat(0, 1, Count); create Walker();"));
        limit(&mut host, 100);
        (0..3).for_each(|_| assert_eq!(host.update(1.0).unwrap_err().kind(), ErrorKind::TimeLimit));
        host.set_limits(Limits::default()).unwrap();
        assert_eq!(host.run("StringCat(repeats, steps)"), "33", "{culprit}");
        host.reported().iter().for_each(|it| assert_contains(&it.message, "time limit"));
    }
}

#[test]
fn a_tick_with_many_endless_calls_is_still_cut_short() {
    let spin =
        |n| format!("void Spin{n}() {{ started++; while (true) {{}} }} schedule(0, 1, Spin{n});");
    let mut host =
        Host::with(&("int started;".to_owned() + &(0..20).map(spin).collect::<String>()));
    limit(&mut host, 100);
    assert_eq!(host.update(1.0).unwrap_err().kind(), ErrorKind::TimeLimit);
    assert_eq!((host.get_global::<i32>("started").unwrap(), host.reported().len()), (5, 4));
}
