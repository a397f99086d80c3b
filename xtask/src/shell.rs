//! Running other programs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use wreck_it_testkit::Sandbox;

pub(crate) fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

pub(crate) fn metadata() -> Result<cargo_metadata::Metadata> {
    Ok(cargo_metadata::MetadataCommand::new().current_dir(workspace()).no_deps().exec()?)
}

/// Runs a shell script in `dir`, stopping at its first error, and gives its output.
pub(crate) fn sh(dir: &Path, script: &str) -> Result<String> {
    let output = Command::new("sh")
        .args(["-ec", script])
        .current_dir(dir)
        .stderr(Stdio::inherit())
        .output()?;
    let printed = String::from_utf8_lossy(&output.stdout).trim_end().to_owned();
    ensure!(output.status.success(), "`{script}` failed:\n{printed}");
    Ok(printed)
}

/// The same, with its output going to the terminal.
pub(crate) fn show(dir: &Path, script: &str) -> Result<()> {
    ensure!(
        Command::new("sh").args(["-ec", script]).current_dir(dir).status()?.success(),
        "`{script}` failed"
    );
    Ok(())
}

/// Builds the release binary. On Linux it is linked statically, so that it runs on old distributions.
pub(crate) fn release_binary() -> Result<PathBuf> {
    let link = if cfg!(target_os = "linux") { "-C target-feature=+crt-static" } else { "" };
    sh(
        workspace(),
        &format!("cargo rustc --release --locked --package wreck-it-cli --bin wreck-it -- {link}"),
    )?;
    Ok(metadata()?.target_directory.join("release/wreck-it").into())
}

/// Puts the Rust toolchain itself on a sandbox's PATH, since rustup needs the user's HOME.
pub(crate) fn link_rust(sandbox: &Sandbox) -> Result<()> {
    let toolchain = PathBuf::from(sh(workspace(), "rustc --print sysroot")?).join("bin");
    ["cargo", "rustc", "rustdoc"].iter().for_each(|tool| sandbox.link_tool(&toolchain.join(tool)));
    for tool in ["cc", "ld"] {
        sandbox.link_tool(&which::which(tool)?);
    }
    Ok(())
}

/// A folder under `target`, filled by `script` the first time that it is asked for.
pub(crate) fn cached(name: &str, script: &str) -> Result<PathBuf> {
    let dir: PathBuf = metadata()?.target_directory.join("xtask").join(name).into();
    let receipt = dir.join(".made-by");
    if std::fs::read_to_string(&receipt).ok().as_deref() != Some(script) {
        println!("installing {name}");
        let _ = std::fs::remove_dir_all(&dir);
        std::fs::create_dir_all(&dir)?;
        sh(&dir, script)?;
        std::fs::write(receipt, script)?;
    }
    Ok(dir)
}

/// Runs this xtask command again, with `--offline`, in a network namespace that has only loopback.
pub(crate) fn run_offline() -> Result<()> {
    let mut unshare = Command::new("unshare");
    unshare.args([
        "--net",
        "--map-root-user",
        "sh",
        "-ec",
        r#"ip link set lo up; exec "$@""#,
        "sh",
    ]);
    let status = unshare
        .arg(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .arg("--offline")
        .status();
    ensure!(
        status.context("this needs `unshare` (util-linux) and `ip` (iproute2)")?.success(),
        "it failed"
    );
    Ok(())
}
