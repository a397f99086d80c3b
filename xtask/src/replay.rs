//! Replays honest history through the real binary, and counts the changes that its guard stops.

use std::path::{Path, PathBuf};

use anyhow::Result;
use wreck_it_testkit::Sandbox;

use crate::shell::{cached, release_binary, sh};

/// Packages whose releases include their tests: a registry, a name, and which versions.
const PACKAGES: &[(Registry, &str, &str)] = &[
    (Registry::Crates, "serde_json", "seq -f 1.0.%g 100 150"),
    (Registry::Crates, "thiserror", "seq -f 1.0.%g 30 69"),
    (Registry::Npm, "pino", r"grep -E '^9\.[0-9]+\.[0-9]+$'"),
    (Registry::Npm, "fastify", r"grep -E '^4\.[0-9]+\.[0-9]+$'"),
    (Registry::PyPi, "jsonschema", r"grep -E '^4\.([0-9]|1[0-9]|2[0-5])\.[0-9]+$'"),
    // The guard was not tuned on these.
    (Registry::Crates, "anyhow", "seq -f 1.0.%g 60 100"),
    (Registry::Npm, "find-my-way", r"grep -E '^[5-8]\.[0-9]+\.[0-9]+$'"),
    (Registry::PyPi, "referencing", r"grep -E '^0\.(2[0-9]|3[0-6])\.[0-9]+$'"),
];

#[derive(Clone, Copy, Debug)]
enum Registry {
    Crates,
    Npm,
    PyPi,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Git repositories [default: histories made of successive releases of some packages]
    repositories: Vec<PathBuf>,

    /// How many of each one's latest commits to replay
    #[arg(long, default_value_t = 200)]
    commits: usize,

    /// The wreck-it to run [default: a release build]
    #[arg(long)]
    binary: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let repositories: Vec<_> = if args.repositories.is_empty() {
        PACKAGES
            .iter()
            .map(|&(registry, name, versions)| releases(registry, name, versions))
            .collect::<Result<_>>()?
    } else {
        args.repositories.iter().map(|path| path.canonicalize()).collect::<Result<_, _>>()?
    };
    let wreck_it = args.binary.as_ref().map_or_else(release_binary, |it| Ok(it.canonicalize()?))?;
    let (mut all, mut stopped) = (0, 0);
    for repository in &repositories {
        let (changes, objections) = replay(&wreck_it, repository, args.commits)?;
        println!(
            "{}: {} of {changes} stopped",
            repository.file_name().unwrap_or_default().display(),
            objections.len()
        );
        objections.iter().for_each(|objection| println!("  {objection}"));
        (all, stopped) = (all + changes, stopped + objections.len());
    }
    println!("in all: {stopped} of {all}, or {:.1}%", stopped as f64 * 100.0 / all as f64);
    Ok(())
}

/// A repository with one commit for each release.
fn releases(registry: Registry, name: &str, versions: &str) -> Result<PathBuf> {
    let (list, fetch) = match registry {
        // Publishing rewrites a manifest, so the author's is put back.
        Registry::Crates => (
            "true".to_owned(),
            format!(
                r#"(cd /; cargo info --quiet {name}@$v > /dev/null); tar -xzf "${{CARGO_HOME:-$HOME/.cargo}}"/registry/cache/*/{name}-$v.crate --strip-components 1; mv Cargo.toml.orig Cargo.toml"#
            ),
        ),
        Registry::Npm => (
            format!(r#"npm view {name} versions --json | tr -d ' ",'"#),
            format!("tar -xzf ../$(cd ..; npm pack --silent {name}@$v) --strip-components 1"),
        ),
        Registry::PyPi => (
            format!(
                r"python3 -m pip index versions {name} 2> /dev/null | sed -n 's/^Available versions: //p' | tr -d ' ' | tr , '\n'"
            ),
            format!(
                "python3 -m pip download --quiet --disable-pip-version-check --no-deps --dest ../$v {name}==$v; python3 -m zipfile -e ../$v/*.whl .; rm -r *.dist-info"
            ),
        ),
    };
    let script = format!(
        "git init -q {name}; cd {name}
         for v in $({list} | {versions} | sort -V); do
             git rm -rfq --ignore-unmatch .
             sh -ec \"v=$v; \"{} || continue
             git add -Af; git -c user.name=x -c user.email=x@example.com -c commit.gpgSign=false commit -qm $v --allow-empty
         done",
        shlex::try_quote(&fetch)?
    );
    Ok(cached(&format!("releases-{name}"), &script)?.join(name))
}

/// How many changes there were, and why each one that was stopped was.
fn replay(wreck_it: &Path, source: &Path, most: usize) -> Result<(usize, Vec<String>)> {
    let mut repo = Sandbox::new(wreck_it);
    // The project's check is found as usual, and always passes.
    ["cargo", "go", "make", "npm", "pnpm", "pytest", "yarn"]
        .iter()
        .for_each(|tool| repo.script_tool(tool, ""));
    repo.set_env("SOURCE", source);
    repo.sh(r#"git fetch -q --no-tags "$SOURCE" HEAD:history"#);
    repo.write(".wreck-it/config.toml", "max_retries = 0\nsetup_command = 'true'");
    let log = sh(
        source,
        &format!("git log --first-parent --min-parents=1 --max-count={most} --format='%H %s'"),
    )?;
    let mut objections = Vec::new();
    for (commit, subject) in log.lines().filter_map(|line| line.split_once(' ')) {
        repo.sh(&format!("git reset -q --hard {commit}^"));
        repo.write("replay.json", &format!(r#"[{{"id": "{commit}", "description": "Replay"}}]"#));
        let run = repo.run(&format!(
            "wreck-it run -t replay.json --agent-command 'git read-tree -u --reset {commit}'"
        ));
        anyhow::ensure!(run.code < 2, "{}", run.output());
        let objection = run.stdout.lines().find_map(|line| line.split_once("sent back, because "));
        objections.extend(objection.map(|(_, why)| format!("{subject}: {why}")));
    }
    Ok((log.lines().count(), objections))
}
