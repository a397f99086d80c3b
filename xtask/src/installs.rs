//! Each way of getting wreck-it, tried outside the checkout and with an empty HOME.

use std::path::Path;

use anyhow::Result;
use wreck_it_testkit::Sandbox;

use crate::dist;
use crate::shell::{metadata, sh, show, workspace};

pub(crate) fn check() -> Result<()> {
    let (outside, metadata) = (tempfile::tempdir()?, metadata()?);
    let (dir, target) = (outside.path(), metadata.target_directory.join("xtask/installs"));
    // Unoptimised, and sharing their dependencies, since what is tried is whether they are whole.
    let cargo = format!("CARGO_TARGET_DIR='{target}' CARGO_PROFILE_DEV_DEBUG=0 cargo");

    sh(
        dir,
        &format!(
            "mkdir archive; tar xzf '{}' -C archive --strip-components 1",
            dist::archive()?.display()
        ),
    )?;
    try_out(Sandbox::new(dir.join("archive/wreck-it")));
    println!("the archive works");

    show(
        dir,
        &format!(
            "{cargo} install --quiet --debug --locked --root git --git 'file://{}' wreck-it-cli",
            workspace().display()
        ),
    )?;
    try_out(Sandbox::new(dir.join("git/bin/wreck-it")));
    println!("`cargo install --git` works");

    let published =
        Vec::from_iter(metadata.packages.iter().filter(|package| package.publish.is_none()));
    let chosen: String =
        published.iter().map(|package| format!(" --package {}", package.name)).collect();
    show(workspace(), &format!("{cargo} package --quiet --allow-dirty --no-verify{chosen}"))?;
    let mut patch = "[patch.crates-io]\n".to_owned();
    for package in published {
        let (name, version) = (&package.name, &package.version);
        sh(
            dir,
            &format!(
                "mkdir {name}; tar xzf '{target}/package/{name}-{version}.crate' -C {name} --strip-components 1"
            ),
        )?;
        patch += &format!("{name} = {{ path = \"{}/{name}\" }}\n", dir.display());
    }
    std::fs::create_dir(dir.join(".cargo"))?;
    std::fs::write(dir.join(".cargo/config.toml"), patch)?;
    show(
        dir,
        &format!(
            "cp '{}/Cargo.lock' wreck-it-cli; cd wreck-it-cli; {cargo} build --quiet",
            workspace().display()
        ),
    )?;
    try_out(Sandbox::new(target.join("debug/wreck-it")));
    println!("the packaged crates work");
    embed(dir, &cargo, target.as_ref())
}

pub(crate) fn try_out(mut repo: Sandbox) {
    repo.run("wreck-it demo --headless").exits(0).says("All done");
    repo.run("wreck-it install").exits(0).says("ralph.yml");
    repo.tasks("a b<a");
    repo.agent("echo > $ID.txt");
    repo.run("wreck-it run --headless --verify-command 'ls a.txt'").exits(0);
    assert_eq!(repo.landed(), "a b");
}

/// Builds the examples as a project of someone else's, on the packaged crates.
fn embed(dir: &Path, cargo: &str, target: &Path) -> Result<()> {
    let script = format!(
        "mkdir -p mine/src/bin; cp wreck-it-core/examples/*.rs wreck-it-engine/examples/*.rs mine/src/bin; cd mine
         cp '{}/Cargo.lock' .; cat > Cargo.toml <<END
[package]
name = \"mine\"
edition = \"2024\"

[dependencies]
serde_json = \"1\"
tokio = {{ version = \"1\", features = [\"macros\", \"rt-multi-thread\"] }}
wreck-it-core = \"0.1\"
wreck-it-engine = \"0.1\"
END
         {cargo} build --quiet",
        workspace().display()
    );
    show(dir, &script)?;
    let repo = Sandbox::new(target.join("debug/own_agent"));
    repo.link_tool(&target.join("debug/read_plan"));
    repo.tasks("b<a a");
    repo.run("read_plan tasks.json").exits(0).says("b waits for a");
    repo.run("wreck-it").exits(0).says("landed");
    assert_eq!(repo.landed(), "a b");
    println!("both examples work from outside the workspace");
    Ok(())
}
