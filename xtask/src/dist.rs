//! What a release is made of.

use std::path::PathBuf;

use anyhow::Result;
use wreck_it_testkit::Sandbox;

use crate::installs::try_out;
use crate::shell::{metadata, release_binary, sh, show, workspace};

fn folder() -> Result<PathBuf> {
    let folder: PathBuf = metadata()?.target_directory.join("dist").into();
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Its name, and that of the folder in it, are what action/install.sh looks for.
pub(crate) fn archive() -> Result<PathBuf> {
    let (binary, folder) = (release_binary()?, folder()?);
    let name = format!("wreck-it-{}", sh(workspace(), "rustc --print host-tuple")?);
    let script = format!(
        "rm -rf {name}; mkdir -p {name}/completions; cd {name}
         cp '{}' .; cp -R '{1}/README.md' '{1}/LICENSE' '{1}/CHANGELOG.md' '{1}/docs' '{1}/skills' .
         ./wreck-it completions bash > completions/wreck-it.bash
         ./wreck-it completions zsh > completions/_wreck-it
         ./wreck-it completions fish > completions/wreck-it.fish
         ./wreck-it generate man man
         cd ..; tar czf {name}.tar.gz {name}; rm -r {name}; shasum -a 256 {name}.tar.gz > {name}.tar.gz.sha256",
        binary.display(),
        workspace().display()
    );
    sh(&folder, &script)?;
    Ok(folder.join(format!("{name}.tar.gz")))
}

pub(crate) fn image() -> Result<()> {
    let (binary, context) = (release_binary()?, folder()?.join("image"));
    std::fs::create_dir_all(&context)?;
    std::fs::copy(binary, context.join("wreck-it"))?;
    std::fs::copy(workspace().join("xtask/Dockerfile"), context.join("Dockerfile"))?;
    if sh(&context, "docker info > /dev/null 2>&1").is_ok() {
        return show(
            &context,
            "docker build --tag wreck-it .; docker run --rm --network none wreck-it demo --headless",
        );
    }
    try_out(Sandbox::new(context.join("wreck-it")));
    println!(
        "There is no Docker engine, so no image was built. Its context is {}, and the binary there works.",
        context.display()
    );
    Ok(())
}
