//! What only the native tier could get wrong. The scripts and the random programs cover results.
#![cfg(all(feature = "jit", target_arch = "x86_64"))]

mod common;

use std::time::Duration;

use common::{Host, assert_contains, eventually};
use tinscript::{ErrorKind, Limits, Tier};

fn compiled(script: &str) -> Host {
    let mut host = Host::new();
    assert!(host.set_tier(Tier::EagerNative));
    host.exec("game.tin", script).unwrap();
    host
}

#[track_caller]
fn assert_ran_natively(host: &Host) {
    assert!(host.jit_entries() > 0 && host.reported().is_empty());
}

const SUM: &str = "
    int Step(int n) { return n % 7; }
    int Sum(int count) { int sum = 0; for (int i = 0; i < count; ++i) sum += Step(i); return sum; }";

#[test]
fn a_host_interprets_until_it_asks_and_then_hot_code_is_compiled() {
    let mut host = Host::with(SUM);
    assert_eq!(host.run("Sum(70000)"), "210000");
    assert_eq!(host.jit_entries(), 0);
    assert!(host.set_jit(true));
    eventually(|| {
        assert_eq!(host.run("Sum(7000)"), "21000");
        (host.jit_entries() > 0).then_some(()).ok_or("still interpreted".to_owned())
    });
    assert!(!host.set_jit(false));
    let entries = host.jit_entries();
    assert_eq!((host.run("Sum(70000)").as_str(), host.jit_entries()), ("210000", entries));
}

#[test]
fn a_function_that_is_inlined_into_a_running_loop_can_be_redefined() {
    let mut host = compiled("int Step() { return 1; }");
    let edit = |vm: &mut tinscript::Vm| vm.exec("edit", "int Step() { return 100; }");
    host.function("Edit", edit).unwrap();
    host.run(
        "int Run() {
            int sum = 0;
            for (int i = 0; i < 300; ++i) { sum += Step(); if (i % 100 == 99) Edit(); }
            return sum;
        }",
    );
    assert_eq!(host.run("Run()"), "20100");
    assert_ran_natively(&host);
}

#[test]
fn an_error_in_inlined_calls_has_the_interpreters_stack() {
    let script = "
        int Inner(int n) { return 1000 / (n - 200); }
        int Middle(int n, int depth) { return depth > 0 ? Middle(n, depth - 1) : Inner(n); }
        void Outer() { for (int i = 0; i < 300; ++i) Middle(i, 9); }";
    let (mut native, mut interpreted) = (compiled(script), Host::with(script));
    let (found, expected) = (native.fail("Outer()"), interpreted.fail("Outer()"));
    assert_contains(&expected.to_string(), "Middle");
    assert_eq!(found.to_string(), expected.to_string());
    assert_ran_natively(&native);
}

#[test]
fn the_time_limit_ends_a_loop_and_a_recursion_that_has_none() {
    let mut host = compiled(
        "void Spin() { int i = 0; while (true) ++i; }
         int Branch(int n) { return n == 0 ? 1 : Branch(n - 1) + Branch(n - 1); }
         Branch(6);",
    );
    let time = Some(Duration::from_millis(200));
    host.set_limits(Limits { time, ..Limits::default() }).unwrap();
    for endless in ["Spin()", "Branch(200)"] {
        assert_eq!(host.fail(endless).kind(), ErrorKind::TimeLimit);
    }
    assert_ran_natively(&host);
}

#[test]
fn the_depth_limit_is_exact_on_a_small_stack() {
    let test = || {
        let mut host = compiled("int Down(int n) { return n == 1 ? 1 : 1 + Down(n - 1); }");
        assert_eq!(host.run("Down(20000)"), "20000");
        assert_eq!(host.fail("Down(20001)").kind(), ErrorKind::DepthLimit);
        assert_ran_natively(&host);
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn replaced_code_is_unmapped() {
    // Anonymous executable pages. The other tests hold a few too.
    let code_bytes = || -> u64 {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let size = |line: &str| {
            let (start, end) = line.split_once(' ')?.0.split_once('-')?;
            Some(u64::from_str_radix(end, 16).ok()? - u64::from_str_radix(start, 16).ok()?)
        };
        let is_code = |line: &&str| line.contains(" r-xp ") && line.split_whitespace().count() == 5;
        maps.lines().filter(is_code).filter_map(size).sum()
    };
    let mut host = compiled("");
    for version in 0..200 {
        host.run(&format!("int Version() {{ return {version}; }}"));
        assert_eq!(host.run("Version()"), version.to_string());
    }
    assert!(host.jit_entries() >= 200);
    assert!((1..100 * 4096).contains(&code_bytes()), "{} bytes of code", code_bytes());
}
