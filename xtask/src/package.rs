//! A published crate must build from what `cargo package` puts in it, and carry its licence.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};

use crate::shell::{metadata, sh, workspace};

pub(crate) fn check() -> Result<()> {
    let mut faults = Vec::new();
    for package in metadata()?.packages.iter().filter(|package| package.publish.is_none()) {
        let root = package.manifest_path.as_std_path().with_file_name("");
        let listed = sh(
            workspace(),
            &format!("cargo package --quiet --list --allow-dirty --package {}", package.name),
        )?;
        let included: HashSet<PathBuf> = listed.lines().map(|file| root.join(file)).collect();
        let mut needed = vec![root.join("LICENSE")];
        for source in included.iter().filter(|file| file.extension().is_some_and(|end| end == "rs"))
        {
            needed.extend(embedded_by(source)?);
        }
        let missing = needed.iter().filter(|file| !included.contains(*file));
        faults.extend(
            missing.map(|file| format!("the package {} lacks {}", package.name, file.display())),
        );
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    println!("every package has its licence and the files that it embeds");
    Ok(())
}

fn embedded_by(source: &Path) -> Result<Vec<PathBuf>> {
    let code = std::fs::read_to_string(source)?;
    let arguments =
        ["include_str!(", "include_bytes!("].into_iter().flat_map(|call| code.split(call).skip(1));
    Ok(arguments
        .filter_map(|rest| rest.split('"').nth(1))
        .map(|path| without_dots(&source.with_file_name(path)))
        .collect())
}

/// Links are not followed, since a package has copies in their place.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
