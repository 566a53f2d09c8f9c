//! Runs every script under `tests/scripts`, and every example in the manual, in every tier.
//!
//! A script says in comments what it expects:
//!
//! - `// expect: TEXT` is the next line of standard output.
//! - `// expect error: TEXT` is in standard error, in any letter case, and the status is 1.
//! - `// expect warning: TEXT` is in standard error, and does not change the status.
//!
//! Files whose names start with `_` are loaded by other scripts.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::{Arguments, Failed, Trial};

const TIERS: &[&[&str]] = &[
    &["--tier", "bytecode"],
    &["--no-jit"],
    &["--tier", "eager-interpreter"],
    &[],
    #[cfg(all(feature = "jit", target_arch = "x86_64"))]
    &["--tier", "eager-native"],
];

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut trials = Vec::new();
    for script in files_in(&root.join("tests/scripts"), "tin") {
        let name = script.strip_prefix(root.join("tests/scripts")).unwrap().display().to_string();
        trials.push(Trial::test(name, move || check(&script)));
    }
    for page in files_in(&root.join("docs"), "md").into_iter().chain([root.join("README.md")]) {
        for (line, code) in examples_in(&fs::read_to_string(&page).unwrap_or_default()) {
            let name = format!("{}:{line}", page.strip_prefix(root).unwrap().display());
            trials.push(Trial::test(name, move || {
                let folder = tempfile::tempdir()?;
                fs::write(folder.path().join("example.tin"), code)?;
                check(&folder.path().join("example.tin"))
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let is_wanted = |path: &Path| {
        path.extension().is_some_and(|it| it == extension)
            && !path.file_name().unwrap().to_string_lossy().starts_with('_')
    };
    let expand = |path: PathBuf| match path.is_dir() {
        true => files_in(&path, extension),
        false => Vec::from_iter(is_wanted(&path).then_some(path)),
    };
    paths.into_iter().flat_map(expand).collect()
}

/// The blocks of a page that are fenced as `tin`, with their line numbers.
fn examples_in(page: &str) -> Vec<(usize, String)> {
    let (mut examples, mut lines) = (Vec::new(), (1..).zip(page.lines()));
    while let Some((number, _)) = lines.find(|(_, line)| *line == "```tin") {
        let code = lines.by_ref().map(|(_, line)| line).take_while(|line| *line != "```");
        examples.push((number, code.flat_map(|line| [line, "\n"]).collect()));
    }
    examples
}

fn check(script: &Path) -> Result<(), Failed> {
    let source = fs::read_to_string(script)?;
    let after = |marker: &str| -> Vec<&str> {
        let rests = source.lines().filter_map(|line| line.split_once(marker));
        rests
            .map(|(_, rest)| rest.strip_prefix(':').unwrap_or(rest))
            .map(|it| it.strip_prefix(' ').unwrap_or(it))
            .collect()
    };
    let (lines, errors, warnings) =
        (after("// expect:"), after("// expect error"), after("// expect warning"));
    if lines.is_empty() && errors.is_empty() && warnings.is_empty() {
        return Err("it expects nothing".into());
    }
    let mut first_stderr = None;
    for tier in TIERS {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tin"));
        let run = command
            .arg("run")
            .args(*tier)
            .args(["--seed", "1", "--timeout", "60"])
            .arg(script)
            .output()?;
        let (stdout, stderr) = (String::from_utf8(run.stdout)?, String::from_utf8(run.stderr)?);
        let fail = |problem: String| Err(format!("with {tier:?}: {problem}\n{stderr}").into());
        let printed: Vec<&str> = stdout.lines().collect();
        if let Some(at) =
            (0..lines.len().max(printed.len())).find(|&at| lines.get(at) != printed.get(at))
        {
            return fail(format!(
                "line {}: expected {:?}, got {:?}",
                at + 1,
                lines.get(at),
                printed.get(at)
            ));
        }
        if run.status.code() != Some(i32::from(!errors.is_empty())) {
            return fail(format!("{}", run.status));
        }
        // A diagnostic quotes the script's line and names its file, and neither of those counts.
        let unquoted =
            stderr.lines().filter(|line| !line.contains('│')).collect::<Vec<_>>().join("\n");
        let said = unquoted.replace(&*script.to_string_lossy(), "").to_lowercase();
        if let Some(text) =
            errors.iter().chain(&warnings).find(|text| !said.contains(&text.to_lowercase()))
        {
            return fail(format!("standard error does not say {text:?}"));
        }
        if errors.is_empty() && warnings.is_empty() && !stderr.is_empty() {
            return fail("nothing was expected on standard error".to_owned());
        }
        if *first_stderr.get_or_insert(stderr.clone()) != stderr {
            return fail(format!("standard error differs from that of {:?}", TIERS[0]));
        }
    }
    Ok(())
}
